"""The adapter for AutoGen's AgentChat."""

import ast
import asyncio
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from contextlib import aclosing, suppress
from typing import Any, TypeVar

from . import _execute, _json
from ._client import AsyncClient, Client, default
from ._errors import Error, Ungovernable, Unreachable, for_model, is_failure
from ._extras import extra
from ._identities import Identities, check_own_connection, is_gateway
from ._views import Decision, Outcome

with extra("autogen"):
    from autogen_agentchat.agents import AssistantAgent, UserProxyAgent
    from autogen_agentchat.base import ChatAgent, Response, Team
    from autogen_agentchat.messages import (
        BaseAgentEvent,
        BaseChatMessage,
        HandoffMessage,
        ModelClientStreamingChunkEvent,
        ToolCallExecutionEvent,
    )
    from autogen_agentchat.teams import BaseGroupChat
    from autogen_agentchat.tools import AgentTool, TeamTool
    from autogen_core import CancellationToken
    from autogen_core.models import FunctionExecutionResult
    from autogen_core.tools import StaticStreamWorkbench, TextResultContent, ToolResult, ToolSchema, Workbench

__all__ = ["govern"]

T = TypeVar("T", bound=ChatAgent | Team)
_STATE = "runtimeos_waiting"


def govern(team: T, client: Client | None = None, *, agents: Mapping[str, Client] | None = None) -> T:
    """Governs an agent or a team in place, with the agents that they use as tools.

    client is the first agent's, and agents has the others' by name. An Ask ends the turn
    with a handoff to "user". Save the state; the agent's next turn asks the Runtime again.
    """
    members = list(_members(team, nested=False))
    first = {agent.name: client or default() for agent, _ in members[:1] if agent.name not in (agents or {})}
    identities = Identities({**first, **(agents or {})})
    for guard in [_Guard(agent, identities, nested=(agent, True) in members) for agent in dict(members)]:
        guard.attach()
    return team


def _agent_tools(workbench: Workbench) -> list[AgentTool | TeamTool]:
    return [tool for tool in getattr(workbench, "_tools", None) or [] if isinstance(tool, AgentTool | TeamTool)]


def _members(member: object, nested: bool) -> Iterator[tuple[AssistantAgent, bool]]:
    if isinstance(member, BaseGroupChat):
        for participant in member._participants:
            yield from _members(participant, nested)
    elif isinstance(member, AssistantAgent):
        if any(isinstance(workbench, _Bench) for workbench in member._workbench):
            raise Ungovernable(f"{member.name} is governed already. Call govern once, on the whole team.")
        yield member, nested
        for workbench in member._workbench:
            for tool in _agent_tools(workbench):
                yield from _members(tool._task_runner, nested=True)
    elif not isinstance(member, UserProxyAgent):
        raise Ungovernable(f"A {type(member).__name__} acts without a workbench. Use an AssistantAgent with tools.")


class _Guard:
    """Pauses and resumes one agent. Its waiting calls are part of its saved state."""

    def __init__(self, agent: AssistantAgent, identities: Identities, nested: bool) -> None:
        self.nested = nested
        self.waiting: dict[str, str] = {}  # call ids, by decision: some models give every call the same id
        self._agent, self._identities = agent, identities
        self._turn, self._save, self._load = agent.on_messages_stream, agent.save_state, agent.load_state
        self._reset = agent.on_reset
        self._benches = [_Bench(w, self) if self._judges(w) else w for w in agent._workbench]

    @property
    def client(self) -> AsyncClient:
        return AsyncClient(self._identities.of(self._agent.name))

    def _judges(self, workbench: Workbench) -> bool:
        if type(workbench) is StaticStreamWorkbench and len(workbench._tools) == len(_agent_tools(workbench)):
            return True  # It needs no identity, unless it is given a tool later.
        client, params = self.client.sync, getattr(workbench, "server_params", None)
        if not is_gateway(client, getattr(params, "url", None)):
            return True
        check_own_connection(self._agent.name, client, getattr(params, "headers", None))
        return False

    def attach(self) -> None:
        vars(self._agent).update(
            _workbench=self._benches,
            on_messages_stream=self._on_messages_stream,
            save_state=self._save_state,
            load_state=self._load_state,
            on_reset=self._on_reset,
        )

    async def _save_state(self) -> Mapping[str, Any]:
        return {**await self._save(), _STATE: dict(self.waiting)}

    async def _load_state(self, state: Mapping[str, Any]) -> None:
        await self._load({k: v for k, v in state.items() if k != _STATE})
        self.waiting = dict(state.get(_STATE, {}))

    async def _on_reset(self, cancellation_token: CancellationToken) -> None:
        self.waiting.clear()
        await self._reset(cancellation_token)

    async def _on_messages_stream(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> AsyncGenerator[BaseAgentEvent | BaseChatMessage | Response, None]:
        events: list[BaseAgentEvent | BaseChatMessage] = []
        if results := await self._resume(cancellation_token):
            events.append(ToolCallExecutionEvent(content=results, source=self._agent.name))
            yield events[0]
        if self.waiting:
            await self._agent._add_messages_to_context(self._agent.model_context, messages)
        else:
            async with aclosing(self._turn(messages, cancellation_token)) as turn:
                async for event in turn:
                    if isinstance(event, Response):
                        yield Response(chat_message=event.chat_message, inner_messages=events)
                        return
                    yield event
                    if not isinstance(event, ModelClientStreamingChunkEvent):
                        events.append(event)
                    if self.waiting and isinstance(event, ToolCallExecutionEvent):
                        break
        ids = " ".join(self.waiting)
        pause = HandoffMessage(
            source=self._agent.name, target="user", content=f"Waiting for approval: {ids}", metadata={"decisions": ids}
        )
        yield Response(chat_message=pause, inner_messages=events)

    async def _resume(self, token: CancellationToken) -> list[FunctionExecutionResult]:
        """Ends the calls that are no longer pending, and puts their results where the model expects them."""
        results = []
        for decision_id, call_id in list(self.waiting.items()):
            try:
                decision = await self.client.decision(decision_id)
            except Unreachable:
                continue  # It stays paused, and loses nothing.
            if decision.status == "pending" or token.is_cancelled():
                continue
            out = ToolResult(name=decision.action, result=[_text("Not run: the tool is gone.")], is_error=True)
            for bench in self._benches:
                if isinstance(bench, _Bench) and any(t["name"] == decision.action for t in await bench.list_tools()):
                    out = await bench.run(decision, token, call_id)
                    break
            result = FunctionExecutionResult(
                content=out.to_text(), name=out.name, call_id=call_id, is_error=out.is_error
            )
            state = await self._agent.model_context.save_state()
            told = [r for m in state["messages"] if m["type"] == "FunctionExecutionResultMessage" for r in m["content"]]
            for old in told:
                if old["is_error"] and f"(decision {decision_id})" in old["content"]:
                    old.update(content=result.content, is_error=result.is_error)
            await self._agent.model_context.load_state(state)
            del self.waiting[decision_id]
            results.append(result)
        return results


class _Bench(StaticStreamWorkbench):
    """A governed workbench. AssistantAgent streams only from this base class."""

    def __init__(self, inner: Workbench, guard: _Guard) -> None:
        super().__init__([])
        self._inner, self._guard = inner, guard
        self._handoffs = {tool.name for tool in _agent_tools(inner)}

    async def list_tools(self) -> list[ToolSchema]:
        return await self._inner.list_tools()

    async def call_tool(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        cancellation_token: CancellationToken | None = None,
        call_id: str | None = None,
    ) -> ToolResult:
        if name in self._handoffs:
            return await self._inner.call_tool(name, arguments, cancellation_token, call_id)
        try:
            decision = await self._guard.client.propose(name, arguments)
            if self._guard.nested or call_id is None:  # Nothing can pause here.
                decision = await self._wait(decision, cancellation_token)
            if cancellation_token and cancellation_token.is_cancelled() and decision.status in ("pending", "permitted"):
                decision = await self._guard.client.cancel(decision)
        except (Error, ValueError) as e:  # AssistantAgent hangs if a workbench raises.
            return _refused(name, e if isinstance(e, Error) else Error(f"{e}."))
        if call_id is not None and decision.status == "pending":
            self._guard.waiting[decision.id] = call_id
        return await self.run(decision, cancellation_token, call_id)

    async def _wait(self, decision: Decision, token: CancellationToken | None) -> Decision:
        """Waits for the vote, or until the run is cancelled."""
        waiting = asyncio.ensure_future(self._guard.client.wait(decision))
        if token:
            token.link_future(waiting)
        try:
            await asyncio.wait([waiting])
        finally:
            waiting.cancel()
        return decision if waiting.cancelled() else waiting.result()

    async def run(self, decision: Decision, token: CancellationToken | None, call_id: str | None) -> ToolResult:
        name, args = decision.action, _json.floats(decision.args)
        try:
            result: ToolResult = await _execute.arun(
                self._guard.client.sync, decision, lambda: self._inner.call_tool(name, args, token, call_id), _SHAPE
            )
        except Error as e:
            return _refused(name, e)
        except Exception as e:
            return ToolResult(name=name, result=[_text(str(e))], is_error=True)
        if decision.edited:
            result.result.append(_text(_execute.edit_note(decision)))
        return result

    async def call_tool_stream(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        cancellation_token: CancellationToken | None = None,
        call_id: str | None = None,
    ) -> AsyncGenerator[Any | ToolResult, None]:
        if name in self._handoffs and isinstance(self._inner, StaticStreamWorkbench):
            async for event in self._inner.call_tool_stream(name, arguments, cancellation_token, call_id):
                yield event
        else:  # No part of a result is handed on before it is recorded.
            yield await self.call_tool(name, arguments, cancellation_token, call_id)

    def _to_config(self) -> Any:
        raise Ungovernable("A governed agent cannot be dumped, since it would load ungoverned. Dump it before govern.")


def _text(content: str) -> TextResultContent:
    return TextResultContent(content=content)


def _refused(name: str, error: Error) -> ToolResult:
    return ToolResult(name=name, result=[_text(for_model(error))], is_error=is_failure(error))


def _read(result: ToolResult) -> tuple[Outcome, Any]:
    value = _json.from_text(result.to_text())
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            value = ast.literal_eval(value)  # AutoGen writes a dict with str().
    return "failed" if result.is_error else "succeeded", value


_SHAPE = _execute.Shape[ToolResult](
    _read, lambda result, seen: result.model_copy(update={"result": [_text(_json.to_text(seen))]})
)
