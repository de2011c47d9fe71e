"""Requests to the Runtime, repeated safely."""

import os
import ssl
import time
import uuid
from typing import Any

import httpx

from . import _json
from ._errors import Error, Problem, Unavailable, Unreachable

_PASSING = (429, 502, 503, 504)


def _tls(ca_file: str | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
        if cert := os.environ.get("RUNTIMEOS_CLIENT_CERT"):
            context.load_cert_chain(cert, os.environ.get("RUNTIMEOS_CLIENT_KEY") or None)
    except OSError as e:
        raise Error(f"The PEM file of RUNTIMEOS_CA_FILE or RUNTIMEOS_CLIENT_CERT cannot be read: {e}.") from e
    return context


class Transport:
    """A pool of connections, which threads may share."""

    def __init__(self, url: str, ca_file: str | None, retry_for: float) -> None:
        if not url.startswith(("http://", "https://")):
            raise Error("The Runtime's URL must start with http:// or https://; check RUNTIMEOS_URL.")
        self.url, self._retry_for = url.rstrip("/"), retry_for
        local = httpx.URL(url).host in ("localhost", "127.0.0.1", "::1")
        limits = httpx.Limits(max_connections=None)  # Calls that wait must not starve the rest.
        self._http = httpx.Client(verify=_tls(ca_file), trust_env=not local, limits=limits)

    def close(self) -> None:
        self._http.close()

    def send(self, token: str, method: str, path: str, body: Any, key: str | None, timeout: float) -> Any:
        headers, content = {"Authorization": f"Bearer {token}"}, None
        if method == "POST":
            headers["Idempotency-Key"] = _json.digest(key) if key else uuid.uuid4().hex
        if method == "POST" or body is not None:
            headers["Content-Type"] = "application/json"
            content = _json.dumps(_json.plain(body or {})).encode()
        give_up, pause = None, 0.1
        while True:
            failure: Error
            try:
                reply = self._http.request(
                    method, self.url + path, headers=headers, content=content, timeout=httpx.Timeout(timeout, connect=5)
                )
            except httpx.RequestError as e:
                down = isinstance(e, httpx.ConnectError) and "SSL" not in str(e)
                fix = " Start it with `runtimeos serve`, or set RUNTIMEOS_URL to where it runs." if down else ""
                failure = Unreachable(f"The Runtime at {self.url} cannot be reached: {e}.{fix}")
            else:
                if reply.is_success:
                    return self._read(reply)
                failure = self._problem(reply)
                if reply.status_code not in _PASSING:
                    raise failure
                if (after := reply.headers.get("Retry-After", "")).isdecimal():
                    pause = max(pause, int(after))
            give_up = give_up or time.monotonic() + self._retry_for
            if time.monotonic() + pause > give_up:
                raise failure
            time.sleep(pause)
            pause = min(pause * 2, 2)

    def _read(self, reply: httpx.Response) -> Any:
        if reply.status_code == httpx.codes.NO_CONTENT:
            return None
        try:
            return _json.loads(reply.content)
        except ValueError:
            raise self._stranger(reply) from None

    def _problem(self, reply: httpx.Response) -> Error:
        try:
            body = reply.json()
            kind = Unavailable if reply.is_server_error else Problem
            return kind(reply.status_code, body["code"], body["detail"])
        except (ValueError, KeyError, TypeError):
            return self._stranger(reply)

    def _stranger(self, reply: httpx.Response) -> Error:
        return Unreachable(f"{self.url} answered {reply.status_code}, but not as a Runtime does.")
