"""Redeem, run, report: the one path that the decorator and every adapter take."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from . import _json
from ._client import Client
from ._errors import Error, Problem, UnknownOutcome, Unreported, Used, refusal
from ._views import Decision, Execution, Outcome

T = TypeVar("T")
_log = logging.getLogger("runtimeos")


@dataclass(frozen=True)
class Shape(Generic[T]):
    """How a caller's results map to recorded ones."""

    read: Callable[[T], tuple[Outcome, Any]]
    masked: Callable[[T, Any], T]
    """Returns a result with its value replaced by what the policy lets the agent see."""


def start(client: Client, decision: Decision) -> Execution:
    """Spends the decision's permit, and raises unless the call is now the caller's to run."""
    if refused := refusal(decision):
        raise refused
    try:
        execution = client.redeem(decision.permit or "", decision.action, decision.args)
    except Problem as problem:
        if problem.code in ("permit_used", "permit_expired") and (refused := refusal(client.decision(decision.id))):
            raise refused from problem
        raise
    if execution.outcome != "running":
        raise Used(decision, execution)
    return execution


async def astart(client: Client, decision: Decision) -> Execution:
    """Is start, for asyncio. A cancellation cannot recall the request, so what that spent is reported."""
    starting = asyncio.get_running_loop().run_in_executor(None, start, client, decision)
    try:
        return await asyncio.shield(starting)
    except asyncio.CancelledError:
        with suppress(Error):
            await asyncio.to_thread(_report_quietly, client, await starting, "failed", "Cancelled before it began.")
        raise


def finish(client: Client, execution: Execution, result: T, shape: Shape[T]) -> T:
    """Records a result, and only then returns it: the record is what taints the run."""
    outcome, value = shape.read(result)
    try:
        value = _json.plain(value, lossy=True)
        recorded = client.report(execution, outcome, value)
    except Exception as e:
        if not isinstance(e, Error) or (isinstance(e, Problem) and e.code in ("invalid", "too_large")):
            _report_quietly(client, execution, outcome, f"The result could not be recorded: {e}")
        raise Unreported(
            f"This call ran, but its result is withheld because it could not be recorded (execution {execution.id}). "
            f"{e} Do not repeat it; tell the user."
        ) from e
    return result if recorded.result == value else shape.masked(result, recorded.result)


def _report_quietly(client: Client, execution: Execution, outcome: Outcome, text: str) -> None:
    try:
        client.report(execution, outcome, text)
    except Error as e:
        _log.warning("The outcome of execution %s was not recorded: %s", execution.id, e)


def _raised(client: Client, execution: Execution, error: BaseException) -> None:
    text = f"{type(error).__name__}: {error}"
    if isinstance(error, Error):
        error._from_tool = True
    if isinstance(error, Exception):
        # Its text may reach a model, so it is recorded first, as any result is.
        outcome: Outcome = "unknown" if isinstance(error, UnknownOutcome | TimeoutError) else "failed"
        finish(client, execution, text, Shape(lambda t: (outcome, t), lambda t, _: t))
    else:
        _report_quietly(client, execution, "unknown", text)


def run(client: Client, decision: Decision, call: Callable[[], T], shape: Shape[T]) -> T:
    """Runs a permitted call once."""
    execution = start(client, decision)
    try:
        result = call()
    except BaseException as error:
        _raised(client, execution, error)
        raise
    return finish(client, execution, result, shape)


async def arun(client: Client, decision: Decision, call: Callable[[], Awaitable[T]], shape: Shape[T]) -> T:
    """Is run, for a coroutine."""
    execution = await astart(client, decision)
    try:
        result = await call()
    except BaseException as error:
        await asyncio.shield(asyncio.to_thread(_raised, client, execution, error))
        raise
    return await asyncio.shield(asyncio.to_thread(finish, client, execution, result, shape))


def edit_note(decision: Decision) -> str:
    """Returns what a model must be told beside the result of an edited call."""
    return f"An approver changed this call's arguments to {_json.dumps(decision.args)}."
