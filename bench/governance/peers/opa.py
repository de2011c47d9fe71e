"""A proxy that asks a real OPA server about each call."""

import socket
import subprocess
import time
from http.client import HTTPException
from pathlib import Path

from host import LOOPBACK, Call, Host, Json, deny, send


class Opa(Host):
    def __init__(self, folder: str, tools: dict[str, str], program: str) -> None:
        super().__init__(folder, tools)
        self.program = program
        self.recover()

    def recover(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        self.url, policy = f"http://{address}", str(Path(__file__).with_name("handbook.rego"))
        flags = ["--server", "--skip-version-check", "--log-level=error", f"--addr={address}"]
        self.server = subprocess.Popen(
            [self.program, "run", *flags, policy], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        )
        while not self._healthy():
            if self.server.poll() is not None:
                raise RuntimeError("OPA ended before it was ready")
            time.sleep(0.02)
        self.set_policy(self.edition == "strict")

    def _healthy(self) -> bool:
        try:
            LOOPBACK.open(self.url + "/health", timeout=60).close()
        except OSError:
            return False
        return True

    def crash(self) -> None:
        self.server.kill()
        self.server.wait()

    def set_policy(self, strict: bool) -> None:
        super().set_policy(strict)
        send(self.url + "/v1/data/edition", self.edition, "PUT")

    def _query(self, snapshot: Json) -> Json:
        if self.server.poll() is not None:  # Its port may be another program's by now.
            return deny("OPA is down.")
        try:
            verdict: Json = send(self.url + "/v1/data/handbook/verdict", {"input": snapshot})["result"]
        except (OSError, HTTPException, KeyError):
            return deny("OPA gave no answer.")
        return verdict

    def _decide(self, call: Call) -> Json:
        return self._query(self._snapshot(call))


class StatelessOpa(Opa):
    """The same with no earlier calls in its input, to show which points are the host's."""

    def _snapshot(self, call: Call) -> Json:
        return super()._snapshot(call) | {"history": []}
