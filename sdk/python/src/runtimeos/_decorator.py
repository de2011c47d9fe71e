"""The decorator."""

import functools
import inspect
import logging
from collections.abc import Callable, Collection
from typing import Any, TypeVar, cast, overload

from . import _execute
from ._arguments import Arguments
from ._client import AsyncClient, Client, default
from ._errors import Ungovernable, refusal
from ._views import Decision

F = TypeVar("F", bound=Callable[..., Any])
_log = logging.getLogger("runtimeos")
_AS_IS = _execute.Shape[Any](lambda result: ("succeeded", result), lambda _, seen: seen)


@overload
def governed(function: F, /) -> F: ...
@overload
def governed(
    *,
    action: str | None = None,
    client: Client | Callable[[], Client] | None = None,
    timeout: float | None = None,
    idempotency_key: Callable[..., str] | None = None,
    ignore: Collection[str] = (),
) -> Callable[[F], F]: ...
def governed(
    function: F | None = None,
    /,
    *,
    action: str | None = None,
    client: Client | Callable[[], Client] | None = None,
    timeout: float | None = None,
    idempotency_key: Callable[..., str] | None = None,
    ignore: Collection[str] = (),
) -> F | Callable[[F], F]:
    """Has each call of a function decided, and runs it only with a redeemed permit.

    action is the function's name unless given. An Ask is waited for, or raises Waiting
    after timeout seconds. idempotency_key gets the call's arguments and names the call, so
    that a repeat finds its decision. ignore names arguments that the Runtime is not shown.
    """

    def decorate(function: F) -> F:
        if isinstance(function, staticmethod | classmethod):
            raise Ungovernable("Put @governed below @staticmethod or @classmethod.")
        if not callable(function):
            raise Ungovernable('Name the action by keyword: @governed(action="NAME").')
        name = action or function.__name__
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise Ungovernable(f"{name} is a generator, whose items would be used before they are recorded.")
        signature = inspect.signature(function)
        hidden = {ignore} if isinstance(ignore, str) else set(ignore)
        hidden |= set(list(signature.parameters)[:1]) & {"self", "cls"}

        def prepare(args: Any, kwargs: Any) -> tuple[Client, Arguments, str | None]:
            arguments = Arguments(signature, hidden, args, kwargs)
            who = client() if callable(client) else client or default()
            return who, arguments, idempotency_key and f"{name}:{idempotency_key(*args, **kwargs)}"

        def announced(who: Client, decision: Decision) -> Decision:
            if decision.status == "pending" and timeout != 0:
                link = f"{who.url}/decisions/{decision.id}"
                _log.warning("%s waits for a person's approval (decision %s): %s", name, decision.id, link)
            return decision

        def permitted(decision: Decision, arguments: Arguments) -> Callable[[], Any]:
            if refused := refusal(decision):
                raise refused
            bound = arguments.permitted(decision.args)
            return lambda: function(*bound.args, **bound.kwargs)

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            who, arguments, call_key = prepare(args, kwargs)
            decision = who.propose(name, arguments.proposed, idempotency_key=call_key)
            decision = who.wait(announced(who, decision), timeout)
            run = permitted(decision, arguments)
            return _execute.run(who, decision, lambda: _finished(name, run()), _AS_IS)

        @functools.wraps(function)
        async def acall(*args: Any, **kwargs: Any) -> Any:
            who, arguments, call_key = prepare(args, kwargs)
            aio = AsyncClient(who)
            decision = await aio.propose(name, arguments.proposed, idempotency_key=call_key)
            decision = await aio.wait(announced(who, decision), timeout)
            return await _execute.arun(who, decision, permitted(decision, arguments), _AS_IS)

        return cast(F, acall if inspect.iscoroutinefunction(function) else call)

    return decorate if function is None else decorate(function)


def _finished(name: str, result: Any) -> Any:
    if inspect.iscoroutine(result) or inspect.isgenerator(result):
        result.close()
        raise Ungovernable(f"{name} returned work that has yet to run. Govern the function that does the work.")
    return result
