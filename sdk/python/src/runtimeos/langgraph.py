"""The adapter for LangGraph, and for LangChain's agents."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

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
            _pause_if_pending(decision)
            result = _execute.run(self._client, decision, lambda: handler(_permitted(request, decision)), _SHAPE)
        except Error as e:
            return _message(request, e)
        return _noted(result, decision)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        if request.tool_call["name"] in self._handoffs:
            return await handler(request)
        try:
            client = AsyncClient(self._client)
            decision = await client.propose(request.tool_call["name"], _args(request), idempotency_key=_key(request))
            _pause_if_pending(decision)
            result = await _execute.arun(self._client, decision, lambda: handler(_permitted(request, decision)), _SHAPE)
        except Error as e:
            return _message(request, e)
        return _noted(result, decision)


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


def _key(request: ToolCallRequest) -> str:
    """Names a call in a way that lasts, since resuming runs the whole node again."""
    info, call = request.runtime.execution_info, request.tool_call
    return _json.digest(info and info.task_id, call["id"], call["name"], call["args"])


def _pause_if_pending(decision: Decision) -> None:
    # interrupt returns once for each earlier resume. None of those is a vote.
    while decision.status == "pending":
        interrupt({"decision": decision.id, "action": decision.action, "message": str(Waiting(decision))})


def _permitted(request: ToolCallRequest, decision: Decision) -> ToolCallRequest:
    return request.override(tool_call={**request.tool_call, "args": _json.floats(decision.args)})


def _message(request: ToolCallRequest, error: Error) -> ToolMessage:
    call = request.tool_call
    status = "error" if is_failure(error) else "success"
    return ToolMessage(for_model(error), name=call["name"], tool_call_id=call["id"], status=status)


def _noted(result: _Result, decision: Decision) -> _Result:
    if decision.edited and isinstance(result, ToolMessage) and isinstance(result.content, str):
        return result.model_copy(update={"content": f"{result.content}\n{_execute.edit_note(decision)}"})
    return result


def _read(result: _Result) -> tuple[Outcome, Any]:
    if isinstance(result, ToolMessage):
        blocks = result.content
        if len(blocks) == 1 and isinstance(block := blocks[0], dict) and block.get("type") == "text":
            blocks = block["text"]
        return "failed" if result.status == "error" else "succeeded", _json.from_text(blocks)
    return "succeeded", result.update if isinstance(result, Command) else result


def _masked(result: _Result, seen: Any) -> _Result:
    if isinstance(result, ToolMessage):
        return result.model_copy(update={"content": _json.to_text(seen), "artifact": None})
    return replace(result, update=_json.floats(seen))


_SHAPE = _execute.Shape(_read, _masked)
