"""The HTTP API, for one token."""

import asyncio
import copy
import functools
import os
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Self
from urllib.parse import quote

from . import _json
from ._errors import Error, Unreachable
from ._transport import Transport
from ._views import Decision, Execution, Outcome

_TIMEOUT = 30.0
_GATEWAY_TIMEOUT = 600.0  # A redemption of an upstream's action returns when the call has ended.
_OUTAGE = 300.0  # How long a wait bears with a Runtime that does not answer.


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _segment(item: Decision | Execution | str) -> str:
    """Keeps an id to one segment of a path, even if it is empty or dots."""
    id = item if isinstance(item, str) else item.id
    return quote(id, safe="") if id.strip(".") else "-"


def _left(timeout: float | None, since: float) -> float:
    return float("inf") if timeout is None else since + timeout - time.monotonic()


class Client:
    """One identity at a Runtime. Threads may share it.

    The defaults are RUNTIMEOS_TOKEN, RUNTIMEOS_URL and RUNTIMEOS_CA_FILE. A request
    that gets no answer is repeated for retry_for seconds, and takes effect once.
    """

    def __init__(
        self, token: str | None = None, *, url: str | None = None, ca_file: str | None = None, retry_for: float = 10
    ) -> None:
        self.token = (os.environ.get("RUNTIMEOS_TOKEN", "") if token is None else token).strip()
        if not (self.token and self.token.isascii() and self.token.isprintable()):
            raise Error("There is no usable token. Set RUNTIMEOS_TOKEN to an agent's token, or pass one to Client.")
        if self.token.startswith(("http://", "https://")):
            raise Error("The token is an address. Give the Runtime's address as Client(url=...), or in RUNTIMEOS_URL.")
        url = url or os.environ.get("RUNTIMEOS_URL") or "http://127.0.0.1:7400"
        self._transport = Transport(url, ca_file or os.environ.get("RUNTIMEOS_CA_FILE") or None, retry_for)
        self.run_id: str | None = None
        self._delegation: str | _Handover | None = None

    @property
    def url(self) -> str:
        return self._transport.url

    def close(self) -> None:
        """Closes the connections, which the clients made from this one share."""
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def request(
        self, method: str, path: str, body: Any = None, *, idempotency_key: str | None = None, timeout: float = _TIMEOUT
    ) -> Any:
        """Calls any route, and returns its JSON."""
        return self._transport.send(self.token, method, path, body, idempotency_key, timeout)

    def propose(
        self,
        action: str,
        args: Mapping[str, Any] | None = None,
        *,
        purpose: str | None = None,
        claims: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Decision:
        """Has a call decided. For a day, the same idempotency_key returns the same decision as it now stands."""
        body = _given(action=action, args=args, purpose=purpose, claims=claims, delegation=self._delegation_id())
        return self._latest(self.request("POST", "/v1/signals", body, idempotency_key=idempotency_key))

    def decision(self, id: str) -> Decision:
        """Reads a decision, or the one that an approver's edit replaced it with."""
        return self._latest(self.request("GET", f"/v1/decisions/{_segment(id)}"))

    def _latest(self, body: dict[str, Any]) -> Decision:
        try:
            return self.decision(body["replaced_by"]) if body.get("replaced_by") else Decision.read(body)
        except (AttributeError, KeyError, TypeError):
            raise Unreachable(f"{self.url} answered, but not with a decision.") from None

    def wait(self, decision: Decision | str, timeout: float | None = None) -> Decision:
        """Returns a decision once it is no longer pending, or as it stands after timeout seconds.

        It outlasts a restart of the Runtime.
        """
        since = answered = time.monotonic()
        decision = self.decision(decision) if isinstance(decision, str) else decision
        while decision.status == "pending" and (left := _left(timeout, since)) > 0:
            path = f"/v1/decisions/{decision.id}?wait={int(min(left, 20) * 1000) + 1}ms"
            began = time.monotonic()
            try:
                decision, answered = self._latest(self.request("GET", path)), time.monotonic()
            except Unreachable:
                if _left(_OUTAGE, answered) < 0:
                    raise
            if decision.status == "pending":  # A Runtime that is stopping answers at once.
                time.sleep(max(0, min(_left(1, began), _left(timeout, since))))
        return decision

    def cancel(self, decision: Decision | str) -> Decision:
        """Withdraws a call that waits, or gives up its permit."""
        return self._latest(self.request("POST", f"/v1/decisions/{_segment(decision)}/cancel"))

    def redeem(self, permit: str, action: str, args: Mapping[str, Any] | None = None) -> Execution:
        """Spends a permit. Run the call only if the outcome is "running": otherwise the gateway has."""
        body = _given(permit=permit, action=action, args=args)
        return Execution.read(self.request("POST", "/v1/executions", body, timeout=_GATEWAY_TIMEOUT))

    def report(self, execution: Execution | str, outcome: Outcome, result: Any = None) -> Execution:
        """Records what came of a call. An executor's "failed" says that nothing happened."""
        body = _given(outcome=outcome, result=_json.plain(result, lossy=True))
        return Execution.read(self.request("POST", f"/v1/executions/{_segment(execution)}/outcome", body))

    def open_run(
        self, agent: str, task: str | None = None, *, principal: str | None = None, purpose: str | None = None
    ) -> Self:
        """Opens a run, and returns the agent's client in it. Keep its token to resume after a restart."""
        run = self.request("POST", "/v1/runs", _given(agent=agent, task=task, principal=principal, purpose=purpose))
        client = copy.copy(self)
        client.token, client.run_id, client._delegation = run["token"], run["id"], None
        return client

    def end_run(self, run: "Client | str") -> None:
        """Ends a run, with its waiting Asks, permits and delegations. Give what open_run returned, or its run_id."""
        if (id := run if isinstance(run, str) else run.run_id) is None:
            raise Error("This client is not one that open_run returned.")
        self.request("DELETE", f"/v1/runs/{_segment(id)}")

    def delegate(
        self,
        to: "Client",
        *,
        action: Sequence[str],
        max: int | Decimal | None = None,
        ttl: str | None = None,
        delegate_to: Sequence[str] | None = None,
        purpose: str | None = None,
    ) -> "Client":
        """Returns the other agent's client, acting with part of this one's boundary.

        The delegation is made at that client's first call, and found again after a restart.
        """
        boundary = _given(
            action=action,
            amount_limit=None if max is None else {"max": max},
            expiration=None if ttl is None else {"ttl": ttl},
            delegate_to=delegate_to,
        )
        client = copy.copy(to)
        client._delegation = _Handover(self, to, _given(boundary=boundary, purpose=purpose))
        return client

    def under(self, delegation: str) -> Self:
        """Returns this client, acting under a delegation that was made elsewhere."""
        client = copy.copy(self)
        client._delegation = delegation
        return client

    def _delegation_id(self) -> str | None:
        return self._delegation.id() if isinstance(self._delegation, _Handover) else self._delegation


class _Handover:
    """A declared delegation. Its key comes from its terms, so a restart finds the same one, even if revoked."""

    def __init__(self, giver: Client, taker: Client, terms: dict[str, Any]) -> None:
        self._giver, self._taker, self._terms = giver, taker, terms
        self._made: dict[str, Any] | None = None

    def id(self) -> str:
        made = self._made
        while made is None or _lapsed(made):
            name = self._taker.request("GET", "/v1/me")["name"]
            body = _given(to=name, delegation=self._giver._delegation_id(), **self._terms)
            key = _json.digest(body, made and made["id"])
            previous, made = made, self._giver.request("POST", "/v1/delegations", body, idempotency_key=key)
            if previous and datetime.fromisoformat(made["created"]) < datetime.fromisoformat(previous["expires"]):
                break  # This machine's clock is ahead of the Runtime's.
        self._made = made
        return str(made["id"])


def _lapsed(delegation: dict[str, Any]) -> bool:
    return "expires" in delegation and datetime.fromisoformat(delegation["expires"]) <= datetime.now(UTC)


class AsyncClient:
    """A Client for asyncio. Requests run in threads, and waiting for a vote holds none."""

    def __init__(self, client: Client | None = None) -> None:
        self.sync = client or default()

    async def request(self, method: str, path: str, body: Any = None, *, idempotency_key: str | None = None) -> Any:
        return await asyncio.to_thread(self.sync.request, method, path, body, idempotency_key=idempotency_key)

    async def propose(
        self,
        action: str,
        args: Mapping[str, Any] | None = None,
        *,
        purpose: str | None = None,
        claims: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Decision:
        return await asyncio.to_thread(
            self.sync.propose, action, args, purpose=purpose, claims=claims, idempotency_key=idempotency_key
        )

    async def decision(self, id: str) -> Decision:
        return await asyncio.to_thread(self.sync.decision, id)

    async def wait(self, decision: Decision | str, timeout: float | None = None) -> Decision:
        since = answered = time.monotonic()
        decision, pause = await self.decision(decision) if isinstance(decision, str) else decision, 0.05
        while decision.status == "pending" and (left := _left(timeout, since)) > 0:
            await asyncio.sleep(min(pause, left))
            pause = min(pause * 1.5, 2)
            try:
                decision, answered = await self.decision(decision.id), time.monotonic()
            except Unreachable:
                if _left(_OUTAGE, answered) < 0:
                    raise
        return decision

    async def cancel(self, decision: Decision | str) -> Decision:
        return await asyncio.to_thread(self.sync.cancel, decision)

    async def redeem(self, permit: str, action: str, args: Mapping[str, Any] | None = None) -> Execution:
        return await asyncio.to_thread(self.sync.redeem, permit, action, args)

    async def report(self, execution: Execution | str, outcome: Outcome, result: Any = None) -> Execution:
        return await asyncio.to_thread(self.sync.report, execution, outcome, result)

    async def open_run(
        self, agent: str, task: str | None = None, *, principal: str | None = None, purpose: str | None = None
    ) -> Client:
        return await asyncio.to_thread(self.sync.open_run, agent, task, principal=principal, purpose=purpose)

    async def end_run(self, run: Client | str) -> None:
        await asyncio.to_thread(self.sync.end_run, run)


def default() -> Client:
    """Returns the client that the environment describes now."""
    return _shared(*(os.environ.get(f"RUNTIMEOS_{name}") for name in ("TOKEN", "URL", "CA_FILE")))


@functools.lru_cache(maxsize=1)
def _shared(token: str | None, url: str | None, ca_file: str | None) -> Client:
    return Client(token, url=url, ca_file=ca_file)
