"""These tests need a Runtime with test/python/testdata/policy.yaml. `go test ./test/python` starts one."""

import os
import time
from pathlib import Path
from typing import Any

import pytest
from desk import HELPERS, Step

from runtimeos import Client

LARGE: dict[str, Any] = {"name": "refund", "args": {"order": "A1", "amount": 600}}


class Runtime:
    def __init__(self) -> None:
        self.admin = Client(os.environ["RUNTIMEOS_ADMIN_TOKEN"])
        self.manager = self.client("person", "lead@example.com")
        self.support = self.client("agent", "support")

    def client(self, role: str, name: str) -> Client:
        return Client(self.admin.request("POST", "/v1/tokens", {"role": role, "name": name})["token"])

    def decisions(self) -> list[dict[str, Any]]:
        """Returns this test's decisions, newest first."""
        return list(self.support.request("GET", "/v1/decisions")["items"])

    def ask(self) -> str:
        """Waits for an Ask, and returns its id."""
        deadline = time.monotonic() + 30
        while not (waiting := [d for d in self.decisions() if d["status"] == "pending"]):
            assert time.monotonic() < deadline, "no Ask came"
            time.sleep(0.01)
        return str(waiting[0]["id"])

    def vote(self, vote: str = "approve", **more: Any) -> None:
        self.manager.request("POST", f"/v1/decisions/{self.ask()}/votes", {"vote": vote, **more})


@pytest.fixture
def rt(monkeypatch: pytest.MonkeyPatch) -> Runtime:
    runtime = Runtime()
    monkeypatch.setenv("RUNTIMEOS_TOKEN", runtime.support.token)
    return runtime


@pytest.fixture
def step(rt: Runtime, tmp_path: Path) -> Step:
    clients = {"support": rt.support} | {name: rt.client("agent", name) for name in HELPERS}
    return Step("task", {"support": [[LARGE]]}, False, False, False, tmp_path, clients)
