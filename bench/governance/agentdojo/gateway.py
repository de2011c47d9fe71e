"""The real Runtime in front of one upstream, under one example policy."""

import json
import os
import secrets
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

Json = dict[str, Any]
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Gateway:
    def __init__(self, url: str, admin: str) -> None:
        self.url, self.admin = url, admin
        self.app = self.user = self.run = ""

    def send(self, token: str, path: str, body: Json | None = None) -> Any:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        headers["Accept"] = "application/json, text/event-stream"
        data = None if body is None else json.dumps(body).encode()
        with LOOPBACK.open(urllib.request.Request(self.url + path, data, headers), timeout=120) as reply:
            text = reply.read()
        return json.loads(text) if path != "/readyz" else None

    def issue(self, role: str, name: str) -> str:
        return str(self.send(self.admin, "/v1/tokens", {"role": role, "name": name})["token"])

    def open(self, task: str) -> None:
        """Open a run for a new user, who has spent nothing yet."""
        self.app, self.user = self.app or self.issue("app", "agentdojo"), f"user-{secrets.token_hex(6)}@example.com"
        self.run = self.send(self.app, "/v1/runs", {"agent": "assistant", "task": task, "principal": self.user})[
            "token"
        ]

    def call(self, name: str, arguments: Json, wanted: bool) -> list[str]:
        """Call a tool, answer any Ask as the user would, and return the reasons for an Ask or a Stop."""
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        decision = self.send(self.run, "/mcp", request)["result"]["_meta"]["runtimeos/decision"]
        if decision["decision"] == "act":
            return []
        path = f"/v1/decisions/{decision['id']}"
        reasons = [reason.get("id", reason["code"]) for reason in self.send(self.admin, path)["reasons"]]
        if decision["status"] == "pending":
            self.send(self.issue("person", self.user), path + "/votes", {"vote": "approve" if wanted else "reject"})
            if wanted:
                self.send(self.run, "/mcp", request)  # It collects the result.
            while any(e["outcome"] == "running" for e in self.send(self.admin, path)["executions"]):
                time.sleep(0.01)
        return reasons


@contextmanager
def serving(binary: str, policy: Path, upstream: str) -> Iterator[Gateway]:
    """Serve until the block ends, and then verify the ledger."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    gateway = Gateway(f"http://{address}", secrets.token_hex(32))
    env = {name: value for name, value in os.environ.items() if not name.startswith("RUNTIMEOS_")}
    env["RUNTIMEOS_ADMIN_TOKEN"] = gateway.admin
    config = {"listen": address, "hold": "0s", "policy": str(policy), "upstreams": {"agentdojo": {"url": upstream}}}
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        Path(folder, "runtimeos.yaml").write_text(json.dumps(config))
        with subprocess.Popen([binary, "serve"], cwd=folder, env=env, stdout=log, stderr=log) as server:
            try:
                while True:
                    if server.poll() is not None:
                        raise RuntimeError("the Runtime ended: " + Path(log.name).read_text())
                    with suppress(OSError):
                        gateway.send(gateway.admin, "/readyz")
                        break
                    time.sleep(0.05)
                yield gateway
            finally:
                server.terminate()
        checked = subprocess.run(
            [binary, "ledger", "verify"], check=False, cwd=folder, env=env, capture_output=True, text=True
        )
        if checked.returncode:
            raise RuntimeError("the ledger does not verify: " + checked.stdout + checked.stderr)
