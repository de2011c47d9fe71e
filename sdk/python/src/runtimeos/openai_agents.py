"""The adapter for the OpenAI Agents SDK."""

import copy
import json
import weakref
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from . import _execute, _json
from ._client import AsyncClient, Client, default
from ._errors import Error, Ungovernable, for_model, refusal
from ._extras import extra
from ._identities import Identities, check_own_connection, is_gateway
from ._views import Decision

with extra("openai-agents"):
    from agents import (
        Agent,
        FunctionTool,
        ItemHelpers,
        RunContextWrapper,
        RunState,
        ToolGuardrailFunctionOutput,
        ToolInputGuardrail,
        ToolInputGuardrailData,
        ToolOutputText,
    )
    from agents.tool import _DEFAULT_FAILURE_HANDLED_ATTR, maybe_invoke_function_tool_failure_error_function
    from agents.tool_context import ToolContext
    from agents.util._approvals import evaluate_function_tool_approval, parse_function_tool_arguments

__all__ = ["govern", "release"]

A = TypeVar("A", bound=Agent[Any])


def govern(agent: A, client: Client | None = None, *, agents: Mapping[str, Client] | None = None) -> A:
    """Governs an agent's tools in place, and those of every agent that it can hand off to or call.

    agents has the client of each of those that has tools, by name. An Ask interrupts
    the run. Pass its state to release before you resume it.
    """
    first = {} if agent.name in (agents or {}) else {agent.name: client or default()}
    identities = Identities({**first, **(agents or {})})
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
        if parse_function_tool_arguments(arguments) is None:
            state.reject(item, rejection_message="Not run: the arguments are not a JSON object. Correct them.")
        elif not await guard.asks_locally(state._context, arguments, call_id):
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
    if agent.prompt is not None and not agent.tools:  # The SDK then lets the prompt choose the tools.
        raise Ungovernable(f"{agent.name} would take its tools from a stored prompt. Give it instructions, or a tool.")
    for server in agent.mcp_servers:
        client, params = identities.of(agent.name), getattr(server, "params", {})
        if not isinstance(params, Mapping) or not is_gateway(client, params.get("url")):
            raise Ungovernable(f"{agent.name} uses an MCP server directly. Make it an upstream, and connect to /mcp.")
        check_own_connection(agent.name, client, params.get("headers"))
    for tool in agent.tools:
        if not isinstance(tool, FunctionTool) or tool._is_codex_tool:
            raise Ungovernable(
                f"{agent.name} has the tool {tool.name}, whose calls do not pass through a function. "
                "Remove it, or offer it as a function tool."
            )
        if tool._is_agent_tool:
            yield tool
        else:
            guard, client = _guard(tool), identities.of(agent.name)
            if guard and guard.agent is agent and guard.client.sync is not client:
                # A run that is under way would go on with the new client's authority.
                raise Ungovernable(f"{agent.name} is governed already, with another client. Build or clone it anew.")
            yield _Guard(agent, guard.tool if guard else tool, client).governed()


def _guard(tool: object) -> "_Guard | None":
    owner = getattr(getattr(tool, "on_invoke_tool", None), "__self__", None)
    return owner if isinstance(owner, _Guard) else None


class _Guard:
    """Stands at the three points of a call: whether to pause, whether to refuse, and the run."""

    def __init__(self, agent: Agent[Any], tool: FunctionTool, client: Client) -> None:
        self.agent, self.tool, self.action, self.client = agent, tool, tool.qualified_name, AsyncClient(client)
        self._pausing: set[str] = set()  # call ids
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
        return await self.client.propose(self.action, args, idempotency_key=_json.digest(call_id, self.action, args))

    async def asks_locally(self, context: Any, arguments: str, call_id: str) -> bool:
        """Is the tool's own needs_approval, with the SDK's caution about arguments that validation changes."""
        return (await evaluate_function_tool_approval(self.tool, context, arguments, call_id)).outcome != "invoke"

    async def _pauses(self, context: RunContextWrapper[Any], args: dict[str, Any], call_id: str) -> bool:
        arguments = json.dumps(args)
        pauses = await self.asks_locally(context, arguments, call_id)
        try:
            pauses = pauses or (await self.propose(call_id, arguments)).status == "pending"
        except Error:
            return False  # _admit meets the same error, and tells the model.
        if pauses:
            self._pausing.add(call_id)
        return pauses

    async def _admit(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        context = data.context
        if context.tool_call_id in self._pausing:
            self._pausing.remove(context.tool_call_id)
            settings = context.run_config and context.run_config.tool_execution
            if settings and settings.pre_approval_tool_input_guardrails:
                return ToolGuardrailFunctionOutput.allow()  # It comes here again after the pause.
        try:
            # It is pending here only after state.approve(), which is no vote.
            decision = await self.client.wait(await self.propose(context.tool_call_id, context.tool_arguments))
            if refused := refusal(decision):
                raise refused
        except Error as e:
            return ToolGuardrailFunctionOutput.reject_content(for_model(e))
        self._admitted[context] = decision
        return ToolGuardrailFunctionOutput.allow()

    async def _invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        shape = _execute.Shape[Any](
            lambda out: ("succeeded", _json.from_text(out)), lambda _, seen: self._masked(context, seen)
        )
        try:
            decision = self._admitted.pop(context, None) or await self.propose(context.tool_call_id, arguments)
            context.tool_arguments = permitted = _json.dumps(decision.args)
            output = await _execute.arun(
                self.client.sync, decision, lambda: self._raising.on_invoke_tool(context, permitted), shape
            )
        except Error as e:
            return _unchecked(context, for_model(e))
        except Exception as e:
            text = await maybe_invoke_function_tool_failure_error_function(
                function_tool=self.tool, context=context, error=e
            )
            if text is None:
                raise
            return text
        if decision.edited and self.tool.output_json_schema is None:
            return _noted(output, _execute.edit_note(decision))
        return output

    def _masked(self, context: ToolContext[Any], seen: Any) -> str:
        text = _json.to_text(seen)
        try:
            if adapter := self.tool._output_type_adapter:
                adapter.validate_json(text)
        except ValueError:  # A hidden number, for one, no longer fits its type.
            return _unchecked(context, text)
        return text


def _unchecked(context: ToolContext[Any], text: str) -> str:
    """Lets a text past the tool's output schema, for which the SDK would end the run."""
    setattr(context, _DEFAULT_FAILURE_HANDLED_ATTR, True)
    return text


def _noted(output: Any, note: str) -> Any:
    if ItemHelpers._convert_tool_output_as_structured(output) is None:
        return f"{output}\n{note}"
    return [*(output if isinstance(output, list | tuple) else [output]), ToolOutputText(text=note)]
