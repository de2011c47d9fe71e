import asyncio
import datetime
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import httpx
import pydantic
import pytest
from conftest import Runtime

import runtimeos
from runtimeos import AsyncClient, Client, governed


def test_arguments_keep_their_digits_and_include_defaults(rt: Runtime) -> None:
    class Desk:
        @governed(ignore=["db"])
        def refund(self, db: object, amount: Decimal, line: int = 9007199254740993, **more: float) -> Decimal:
            return amount

    amount = Decimal("19.990")
    assert Desk().refund(object(), amount, rate=0.1) is amount
    [decision] = rt.decisions()
    args = {name: str(value) for name, value in decision["signal"]["args"].items()}
    assert args == {"amount": "19.990", "line": "9007199254740993", "rate": "0.1"}
    assert str(decision["executions"][0]["result"]) == "19.990"


@pytest.mark.parametrize("value", [object(), float("nan"), "\ud800", {1: "a", "1": "b"}])
def test_an_argument_with_no_json_form_is_refused(rt: Runtime, value: Any) -> None:
    with pytest.raises(runtimeos.Ungovernable, match="The argument x"):
        governed(action="echo")(lambda x: pytest.fail("it ran"))(value)
    assert rt.decisions() == []


def test_a_generator_is_refused() -> None:
    def rows() -> Iterator[int]:
        yield 1

    with pytest.raises(runtimeos.Ungovernable, match="generator"):
        governed(rows)


def test_a_stop_runs_nothing(rt: Runtime) -> None:
    with pytest.raises(runtimeos.Stopped) as stop:
        governed(action="delete_customer")(lambda: pytest.fail("it ran"))()
    assert stop.value.decision.reasons[0].code == "prohibited"


@dataclass
class Parcel:
    price: Decimal
    sizes: tuple[float, ...]


class ParcelModel(pydantic.BaseModel):
    price: Decimal
    sizes: tuple[float, ...]


@pytest.mark.parametrize("kind", [Parcel, ParcelModel])
def test_edited_arguments_arrive_in_their_types(rt: Runtime, kind: Any) -> None:
    @governed
    async def ship(parcel: Any, when: datetime.date) -> list[Any]:
        return [parcel, when]

    with ThreadPoolExecutor() as pool:
        pool.submit(rt.vote, args={"parcel": {"price": Decimal("5.10"), "sizes": [1.5, 2]}, "when": "2027-01-03"})
        parcel, when = asyncio.run(ship(kind(price=Decimal(9), sizes=(3.0,)), datetime.date(2027, 1, 2)))
    assert repr(parcel) == repr(kind(price=Decimal("5.10"), sizes=(1.5, 2.0)))
    assert when == datetime.date(2027, 1, 3)


def test_an_argument_that_changes_while_it_waits_runs_as_approved(rt: Runtime) -> None:
    parcel = {"to": "home"}

    @governed
    async def ship(parcel: dict[str, str]) -> str:
        return parcel["to"]

    async def main() -> str:
        call = asyncio.create_task(ship(parcel))
        await asyncio.sleep(0)
        parcel["to"] = "elsewhere"
        await asyncio.to_thread(rt.vote)
        return await call

    assert asyncio.run(main()) == "home"


def test_a_rejection_carries_the_comment(rt: Runtime) -> None:
    with ThreadPoolExecutor() as pool, pytest.raises(runtimeos.Rejected, match="Not today"):
        pool.submit(rt.vote, "reject", comment="Not today")
        governed(action="ship")(lambda: pytest.fail("it ran"))()


def test_a_wait_is_logged_once_with_its_link(rt: Runtime, caplog: pytest.LogCaptureFixture) -> None:
    @governed(timeout=0.01)
    async def ship() -> None:
        pytest.fail("it ran")

    def await_ship() -> None:
        asyncio.run(ship())

    governed(action="echo")(lambda: None)()
    for call in (governed(action="ship", timeout=0.01)(lambda: pytest.fail("it ran")), await_ship):
        with pytest.raises(runtimeos.Waiting) as waiting:
            call()
        [record] = [r for r in caplog.records if r.name == "runtimeos"]
        assert record.levelname == "WARNING"
        assert record.getMessage().endswith(f"{Client().url}/decisions/{waiting.value.decision.id}")
        caplog.clear()


def test_a_keyed_call_finds_its_ask_and_runs_once(rt: Runtime) -> None:
    ran = []

    @governed(timeout=0, idempotency_key=lambda order, amount: order)
    def refund(order: str, amount: int) -> str:
        ran.append(order)
        return "sent"

    for _ in range(2):
        with pytest.raises(runtimeos.Waiting):
            refund("A1", 600)
    rt.vote()
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(refund, "A1", 600) for _ in range(4)]
    assert sorted(type(call.exception()).__name__ for call in calls) == ["NoneType"] + ["Used"] * 3
    with pytest.raises(runtimeos.Used) as again:
        refund("A1", 600)
    assert (ran, again.value.execution.result, len(rt.decisions())) == (["A1"], "sent", 1)


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        (KeyError, "failed"),
        (KeyboardInterrupt, "unknown"),
        (TimeoutError, "unknown"),
        (runtimeos.UnknownOutcome, "unknown"),
    ],
)
def test_an_exception_is_reported(rt: Runtime, error: type[BaseException], outcome: str) -> None:
    @governed
    def echo() -> None:
        raise error

    with pytest.raises(error):
        echo()
    assert rt.decisions()[0]["executions"][0]["outcome"] == outcome


def test_a_result_is_masked_and_has_tainted_the_run_when_it_returns(rt: Runtime) -> None:
    app = rt.client("app", "desk")
    run = app.open_run("support", "Find order A1")

    @governed(client=lambda: run)
    def lookup() -> dict[str, str]:
        return {"order": "A1", "card": "4111"}

    assert "4111" not in str(result := lookup()) and result["order"] == "A1"
    assert [r["tainted"] for r in rt.admin.request("GET", "/v1/runs")["items"] if r["id"] == run.run_id] == [True]
    app.end_run(run)
    with pytest.raises((runtimeos.Stopped, runtimeos.Problem)):
        lookup()


def test_a_put_sends_its_body(rt: Runtime) -> None:
    run = rt.client("app", "desk").open_run("support", "Find order A1")
    path = f"/v1/runs/{run.run_id}/state"
    run.request("PUT", path, {"version": 0, "state": {"step": 2}})
    assert run.request("GET", path)["state"] == {"step": 2}


def test_a_result_with_no_json_form_is_recorded_and_returned(rt: Runtime) -> None:
    result = [object(), float("inf"), 1e-300, 10**200, "\ud800", b"\xff"]
    assert governed(action="echo")(lambda: result)() is result
    assert rt.decisions()[0]["executions"][0]["result"][1:3] == ["inf", "1e-300"]


def test_nothing_runs_without_a_runtime() -> None:
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        client = Client("token", url=f"http://127.0.0.1:{closed.getsockname()[1]}", retry_for=0)
        with pytest.raises(runtimeos.Unreachable, match="runtimeos serve"):
            governed(action="echo", client=client)(lambda: pytest.fail("it ran"))()


@contextmanager
def lossy_link(to: Client, lose: Any) -> Iterator[str]:
    """Passes requests on, and loses the answers to those for which lose(path) is true."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: self.headers.get(name, "") for name in ("Authorization", "Idempotency-Key")}
            reply = httpx.request(self.command, to.url + self.path, content=body, headers=headers, trust_env=False)
            if not lose(self.path):
                self.send_response(reply.status_code)
                self.end_headers()
                self.wfile.write(reply.content)

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_lost_answers_repeat_nothing(rt: Runtime) -> None:
    paths, ran = [], []

    def first_time(path: str) -> bool:
        paths.append(path)
        return paths.count(path) == 1

    with lossy_link(rt.support, first_time) as url:
        governed(action="echo", client=Client(rt.support.token, url=url))(lambda: ran.append(1))()
    [decision] = rt.decisions()
    assert (ran, len(paths), [e["outcome"] for e in decision["executions"]]) == ([1], 6, ["succeeded"])


def test_a_result_that_may_be_unrecorded_is_withheld(rt: Runtime) -> None:
    with lossy_link(rt.support, lambda path: path.endswith("/outcome")) as url:
        client = Client(rt.support.token, url=url, retry_for=0)
        with pytest.raises(runtimeos.Unreported) as error:
            governed(action="echo", client=client)(lambda: "secret")()
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("with_asyncio", [False, True])
def test_a_wait_outlasts_an_outage(rt: Runtime, with_asyncio: bool) -> None:
    ask, losses = rt.support.propose("ship"), [True]
    rt.vote()
    with lossy_link(rt.support, lambda _: losses and losses.pop()) as url:
        client = Client(rt.support.token, url=url, retry_for=0)
        decision = asyncio.run(AsyncClient(client).wait(ask)) if with_asyncio else client.wait(ask)
    assert (decision.status, losses) == ("permitted", [])


def test_a_call_that_is_cancelled_as_it_redeems_is_reported(rt: Runtime) -> None:
    spent, cancelled = threading.Event(), threading.Event()

    def hold(path: str) -> None:
        if path == "/v1/executions":
            spent.set()
            cancelled.wait()

    async def main(url: str) -> None:
        @governed(client=Client(rt.support.token, url=url))
        async def echo() -> None:
            pytest.fail("it ran")

        call = asyncio.create_task(echo())
        await asyncio.to_thread(spent.wait)
        call.cancel()
        cancelled.set()
        await call

    with lossy_link(rt.support, hold) as url, pytest.raises(asyncio.CancelledError):
        asyncio.run(main(url))
    assert rt.decisions()[0]["executions"][0]["outcome"] == "failed"


def test_a_permit_for_several_executions_is_spent_again_after_a_failure(rt: Runtime) -> None:
    pages = ["page"]

    @governed(idempotency_key=lambda index: "same", ignore="index")
    def fetch(index: int) -> str:
        return pages[index]

    with pytest.raises(IndexError):
        fetch(1)
    assert (fetch(0), len(rt.decisions())) == ("page", 1)


def test_ids_do_for_what_an_earlier_process_held(rt: Runtime) -> None:
    app = rt.client("app", "desk")
    run = app.open_run("support")
    ask = run.propose("ship").id
    assert (run.wait(ask, 0).status, run.cancel(ask).status) == ("pending", "cancelled")
    execution = run.redeem(run.propose("echo").permit or "", "echo").id
    assert run.report(execution, "succeeded").outcome == "succeeded"
    app.end_run(run.run_id or "")
    with pytest.raises((runtimeos.Stopped, runtimeos.Problem)):
        governed(action="echo", client=run)(lambda: pytest.fail("it ran"))()


def test_a_service_redeems_a_permit_once(rt: Runtime) -> None:
    service, permit = rt.client("executor", "bank"), rt.support.propose("refund", {"amount": 40}).permit
    assert permit
    with pytest.raises(runtimeos.Problem, match="permit_mismatch"):
        service.redeem(permit, "refund", {"amount": 400})
    assert service.report(service.redeem(permit, "refund", {"amount": 40}), "succeeded").outcome == "succeeded"
    with pytest.raises(runtimeos.Problem, match="permit_used"):
        service.redeem(permit, "refund", {"amount": 40})


def test_declaring_a_revoked_delegation_again_does_not_revive_it(rt: Runtime) -> None:
    billing = rt.client("agent", "billing")

    def refund() -> runtimeos.Decision:
        return rt.support.delegate(billing, action=["refund"], max=50, ttl="1h").propose("refund", {"amount": 5})

    first = refund()
    rt.support.request("DELETE", f"/v1/delegations/{first.raw['delegation']['chain'][0]}")
    assert (first.status, refund().status) == ("permitted", "stopped")
