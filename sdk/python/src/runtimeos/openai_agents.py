"""The adapter for the OpenAI Agents SDK."""

import copy
import inspect
import json
import weakref
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from . import _execute, _json
from ._client import AsyncClient, Client, default
from ._errors import Error, Ungovernable, for_model, refusal
from ._extras import extra
from ._identities import Identities, is_gateway
from ._views import Decision

with extra("openai-agents"):
    from agents import (
        Agent,
        FunctionTool,
        RunContextWrapper,
        RunState,
        ToolGuardrailFunctionOutput,
        ToolInputGuardrail,
        ToolInputGuardrailData,
    )
    from agents.tool import maybe_invoke_function_tool_failure_error_function
    from agents.tool_context import ToolContext
    from agents.util._approvals import parse_function_tool_arguments

__all__ = ["govern", "release"]

A = TypeVar("A", bound=Agent[Any])
_SHAPE = _execute.Shape[Any](lambda out: ("succeeded", _json.from_text(out)), lambda _, seen: _json.to_text(seen))


def govern(agent: A, client: Client | None = None, *, agents: Mapping[str, Client] | None = None) -> A:
    """Governs an agent's tools in place, and those of every agent that it can hand off to or call.

    agents has the client of each of those that has tools, by name. An Ask interrupts
    the run. Pass its state to release before you resume it.
    """
    identities = Identities({agent.name: client or default(), **(agents or {})})
    team = [(member, list(_tools(member, identities))) for member in _reachable(agent, {})]
    for member, tools in team:  # Nothing changes unless all can be governed.
        member.tools = list(tools)
    return agent


async def release(state: RunState[Any, Any]) -> list[Decision]:
    """Lets the paused calls that the Runtime has decided go on, and returns the Asks that still wait.

    Calls that wait for a tool's own needs_approval are left as they are.
    """
    waiting = []
    for item in state.get_interruptions():
        call_id, arguments = item.call_id or "", item.arguments or "{}"
        guard = next((g for t in item.agent.tools if (g := _guard(t)) and g.action == item.qualified_name), None)
        if guard is None:
            continue
        if (args := parse_function_tool_arguments(arguments)) is None:
            state.reject(item, rejection_message="Not run: the arguments are not a JSON object. Correct them.")
        elif not await guard.asks_locally(state._context, args, call_id):
            decision = await guard.propose(call_id, arguments)
            if decision.status == "pending":
                waiting.append(decision)
            else:
                state.approve(item)  # A rejection too: _admit tells the model why.
    return waiting


def _reachable(agent: Agent[Any], seen: dict[int, Agent[Any]]) -> list[Agent[Any]]:
    if id(agent) not in seen:
        seen[id(agent)] = agent
        for handoff in agent.handoffs:
            target = handoff if isinstance(handoff, Agent) else handoff._agent_ref and handoff._agent_ref()
            if not isinstance(target, Agent):
                raise Ungovernable(f"{agent.name} has a handoff whose target is not known. Make it with handoff().")
            _reachable(target, seen)
        for tool in agent.tools:
            if isinstance(tool, FunctionTool) and tool._is_agent_tool:
                _reachable(tool._agent_instance, seen)
    return list(seen.values())


def _tools(agent: Agent[Any], identities: Identities) -> Iterator[FunctionTool]:
    if hasattr(agent, "capabilities"):
        raise Ungovernable(f"{agent.name} is a sandbox agent, whose tools are added as it runs. Use an Agent.")
    for server in agent.mcp_servers:
        if not is_gateway(identities.of(agent.name), getattr(server, "params", {}).get("url")):
            raise Ungovernable(f"{agent.name} uses an MCP server directly. Make it an upstream, and connect to /mcp.")
    for tool in agent.tools:
        if not isinstance(tool, FunctionTool) or tool._is_codex_tool:
            raise Ungovernable(
                f"{agent.name} has the tool {tool.name}, whose calls do not pass through a function. "
                "Remove it, or offer it as a function tool."
            )
        if tool._is_agent_tool:
            yield tool
        else:
            guard = _guard(tool)
            yield _Guard(guard.tool if guard else tool, identities.of(agent.name)).governed()


def _guard(tool: object) -> "_Guard | None":
    owner = getattr(getattr(tool, "on_invoke_tool", None), "__self__", None)
    return owner if isinstance(owner, _Guard) else None


class _Guard:
    """Stands at the three points of a call: whether to pause, whether to refuse, and the run."""

    def __init__(self, tool: FunctionTool, client: Client) -> None:
        self.tool, self.action, self._client = tool, tool.qualified_name, AsyncClient(client)
        self._admitted: weakref.WeakKeyDictionary[ToolContext[Any], Decision] = weakref.WeakKeyDictionary()
        # The SDK turns an exception into text, which would be recorded as a success.
        self._raising = copy.copy(tool)
        self._raising._failure_error_function, self._raising._use_default_failure_error_function = None, False

    def governed(self) -> FunctionTool:
        tool = copy.copy(self.tool)
        tool.needs_approval, tool.on_invoke_tool = self._pauses, self._invoke
        tool.tool_input_guardrails = [*(tool.tool_input_guardrails or []), ToolInputGuardrail(self._admit, "runtimeos")]
        return tool

    async def propose(self, call_id: str, arguments: str) -> Decision:
        try:
            # Read as the SDK reads them, so that each of the three points proposes the same call.
            args = _json.plain(json.loads(arguments or "{}"))
        except ValueError as e:
            raise Error(f"The arguments are not valid JSON: {e}.") from e
        return await self._client.propose(self.action, args, idempotency_key=_json.digest(call_id, self.action, args))

    async def asks_locally(self, context: object, args: dict[str, Any], call_id: str) -> bool:
        own: Any = self.tool.needs_approval
        own = own(context, args, call_id) if callable(own) else own
        return bool(await own if inspect.isawaitable(own) else own)

    async def _pauses(self, context: RunContextWrapper[Any], args: dict[str, Any], call_id: str) -> bool:
        if await self.asks_locally(context, args, call_id):
            return True
        try:
            return (await self.propose(call_id, json.dumps(args))).status == "pending"
        except Error:
            return False  # _admit meets the same error, and tells the model.

    async def _admit(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        context = data.context
        try:
            # It is pending here only after state.approve(), which is no vote.
            decision = await self._client.wait(await self.propose(context.tool_call_id, context.tool_arguments))
            if refused := refusal(decision):
                raise refused
        except Error as e:
            return ToolGuardrailFunctionOutput.reject_content(for_model(e))
        self._admitted[context] = decision
        return ToolGuardrailFunctionOutput.allow()

    async def _invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        try:
            decision = self._admitted.pop(context, None) or await self.propose(context.tool_call_id, arguments)
            context.tool_arguments = permitted = _json.dumps(decision.args)
            output = await _execute.arun(
                self._client.sync, decision, lambda: self._raising.on_invoke_tool(context, permitted), _SHAPE
            )
        except Error as e:
            return for_model(e)
        except Exception as e:
            text = await maybe_invoke_function_tool_failure_error_function(
                function_tool=self.tool, context=context, error=e
            )
            if text is None:
                raise
            return text
        if decision.edited and self.tool.output_json_schema is None and isinstance(output, str | dict):
            return f"{output}\n{_execute.edit_note(decision)}"
        return output
