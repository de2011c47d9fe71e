"""The adapter for LangGraph, and for LangChain's agents."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from . import _execute, _json
from ._client import AsyncClient, Client, default
from ._errors import Error, Ungovernable, Waiting, for_model, is_failure
from ._extras import extra
from ._views import Decision, Outcome

with extra("langgraph"):
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
    from langchain_core.messages import ToolMessage
    from langchain_core.tools import BaseTool
    from langgraph.prebuilt import ToolNode
    from langgraph.prebuilt.tool_node import ToolCallRequest
    from langgraph.types import Command, interrupt

__all__ = ["Governed"]

_Result = ToolMessage | Command[Any]


class Governed(AgentMiddleware[Any, Any]):
    """Governs one agent's tools. Put it last in create_agent's middleware, or use tool_node.

    An Ask interrupts the graph, and resuming asks the Runtime again, whatever the resume
    value. handoffs names the tools that only pass control to another agent: they are not
    judged, and that agent needs a Governed of its own, with its own client.
    """

    def __init__(self, client: Client | None = None, *, handoffs: Collection[str] = ()) -> None:
        super().__init__()
        self._client = client or default()
        self._handoffs = {handoffs} if isinstance(handoffs, str) else set(handoffs)
        self._busy: dict[asyncio.Event, object] = {}  # the end of each async call under way, and its node

    def tool_node(self, tools: Sequence[BaseTool | Callable[..., Any]], **options: Any) -> ToolNode:
        """Returns a governed ToolNode, for a graph that is built by hand."""
        return ToolNode(tools, wrap_tool_call=self.wrap_tool_call, awrap_tool_call=self.awrap_tool_call, **options)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(_without_hosted_tools(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(_without_hosted_tools(request))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]) -> _Result:
        if request.tool_call["name"] in self._handoffs:
            return handler(request)
        try:
            decision = self._client.propose(request.tool_call["name"], _args(request), idempotency_key=_key(request))
            if decision.status == "pending":
                _pause(decision)
            result = _execute.run(self._client, decision, lambda: handler(_permitted(request, decision)), _SHAPE)
        except Error as e:
            return _message(request, e)
        return _noted(result, decision)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        ended, node = asyncio.Event(), (asyncio.get_running_loop(), _task(request))
        self._busy[ended] = node
        try:
            if request.tool_call["name"] in self._handoffs:
                return await handler(request)
            client = AsyncClient(self._client)
            decision = await client.propose(request.tool_call["name"], _args(request), idempotency_key=_key(request))
            if decision.status != "pending":
                run = _execute.arun(self._client, decision, lambda: handler(_permitted(request, decision)), _SHAPE)
                return _noted(await run, decision)
        except Error as e:
            return _message(request, e)
        finally:
            del self._busy[ended]
            ended.set()
        # An interrupt ends a ToolNode at once, which would abandon its other calls half done.
        for other, its_node in self._busy.copy().items():
            if its_node == node:
                await other.wait()
        return _pause(decision)


def _without_hosted_tools(request: ModelRequest[Any]) -> ModelRequest[Any]:
    for tool in request.tools:
        if isinstance(tool, dict) and tool.get("type") != "function":
            name = tool.get("name") or tool.get("type") or next(iter(tool), "")
            raise Ungovernable(f"The tool {name} runs at the model's provider. Remove it, or offer it as a function.")
    return request


def _args(request: ToolCallRequest) -> Any:
    try:
        return _json.plain(request.tool_call["args"], "args")
    except ValueError as e:
        raise Error(f"{e}.") from e


def _task(request: ToolCallRequest) -> str | None:
    info = request.runtime.execution_info
    return info.task_id if info else None


def _key(request: ToolCallRequest) -> str:
    """Names a call in a way that lasts, since resuming runs the whole node again."""
    call = request.tool_call
    return _json.digest(_task(request), call["id"], call["name"], call["args"])


def _pause(decision: Decision) -> NoReturn:
    # interrupt returns once for each earlier resume. None of those is a vote.
    while True:
        interrupt({"decision": decision.id, "action": decision.action, "message": str(Waiting(decision))})


def _permitted(request: ToolCallRequest, decision: Decision) -> ToolCallRequest:
    return request.override(tool_call={**request.tool_call, "args": _json.floats(decision.args)})


def _message(request: ToolCallRequest, error: Error) -> ToolMessage:
    call = request.tool_call
    status = "error" if is_failure(error) else "success"
    return ToolMessage(for_model(error), name=call["name"], tool_call_id=call["id"], status=status)


def _noted(result: _Result, decision: Decision) -> _Result:
    if decision.edited:
        note = _execute.edit_note(decision)
        for message in _tool_messages(result)[-1:]:
            said = message.content
            message.content = f"{said}\n{note}" if isinstance(said, str) else [*said, {"type": "text", "text": note}]
    return result


def _tool_messages(result: object) -> list[ToolMessage]:
    match result:
        case ToolMessage():
            return [result]
        case Command():
            return _tool_messages(result.update)
        case dict():
            return _tool_messages(list(result.values()))
        case list():
            return [message for item in result for message in _tool_messages(item)]
    return []


def _read(result: _Result | list[_Result]) -> tuple[Outcome, Any]:
    if isinstance(result, list):  # A tool may return several messages and commands.
        parts = [_read(part) for part in result]
        return "failed" if any(o == "failed" for o, _ in parts) else "succeeded", [value for _, value in parts]
    if isinstance(result, ToolMessage):
        blocks = result.content
        if len(blocks) == 1 and isinstance(block := blocks[0], dict) and block.get("type") == "text":
            blocks = block["text"]
        return "failed" if result.status == "error" else "succeeded", _json.from_text(blocks)
    return "succeeded", result.update


def _masked(result: Any, seen: Any) -> Any:
    if isinstance(result, list):
        return [_masked(part, value) for part, value in zip(result, seen, strict=True)]
    if isinstance(result, ToolMessage):
        return result.model_copy(update={"content": _json.to_text(seen), "artifact": None})
    return replace(result, update=_restored(result.update, seen))


def _restored(old: Any, seen: Any) -> Any:
    """Returns a masked update in which messages, and all that the mask left alone, keep their types."""
    if _json.plain(old, lossy=True) == seen:
        return old
    if isinstance(old, ToolMessage):
        return old.model_copy(update={"content": _json.floats(seen["content"]), "artifact": None})
    if isinstance(old, dict) and isinstance(seen, dict):
        return {name: _restored(old.get(name), value) for name, value in seen.items()}
    if isinstance(old, list) and isinstance(seen, list):
        return [_restored(item, value) for item, value in zip(old, seen, strict=True)]
    return _json.floats(seen)


_SHAPE = _execute.Shape[Any](_read, _masked)
