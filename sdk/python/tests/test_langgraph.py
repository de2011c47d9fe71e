"""What only LangGraph can get wrong."""

import asyncio
from decimal import Decimal
from typing import Any

import pytest
from conftest import LARGE, Runtime
from desk import Step
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from runtimeos import Client, Decision, governed
from runtimeos.langgraph import Governed

CONFIG = {"configurable": {"thread_id": "1"}}


class State(MessagesState):
    total: Decimal


def graph_of(*tools: Any, client: Client | None = None) -> Any:
    builder = StateGraph(State).add_node("tools", Governed(client).tool_node(tools)).add_edge(START, "tools")
    return builder.compile(checkpointer=InMemorySaver())


def calling(*calls: dict[str, Any]) -> dict[str, Any]:
    return {"messages": [AIMessage("", tool_calls=[{"id": f"c{i}", **call} for i, call in enumerate(calls)])]}


def test_an_ask_lets_the_nodes_other_calls_end(rt: Runtime, step: Step) -> None:
    async def main() -> None:
        asked, loop = asyncio.Event(), asyncio.get_running_loop()

        class Telling(Client):
            def propose(self, *args: Any, **kwargs: Any) -> Decision:
                if (decision := super().propose(*args, **kwargs)).status == "pending":
                    loop.call_soon_threadsafe(asked.set)
                return decision

        async def echo() -> str:
            """Ends after the Ask has been raised."""
            await asked.wait()
            await asyncio.to_thread(rt.decisions)
            return "ended"

        graph = graph_of(echo, *step.tools(), client=Telling())
        assert (await graph.ainvoke(calling(LARGE, {"name": "echo", "args": {}}), CONFIG))["__interrupt__"]
        assert [e["outcome"] for d in rt.decisions() for e in d["executions"]] == ["succeeded"]

    asyncio.run(main())


@pytest.mark.parametrize("in_a_list", [False, True])
def test_a_command_is_masked_and_keeps_the_rest_of_its_update(rt: Runtime, in_a_list: bool) -> None:
    def lookup(runtime: ToolRuntime[Any, Any]) -> Any:
        """Finds an order."""
        message = ToolMessage('{"order": "A1", "card": "4111"}', tool_call_id=runtime.tool_call_id)
        command: Any = Command(update={"messages": [message], "total": Decimal("1.10")})
        return [command] if in_a_list else command

    state = graph_of(lookup).invoke(calling({"name": "lookup", "args": {}}), CONFIG)
    assert "A1" in (told := state["messages"][-1].text) and "4111" not in told
    assert repr(state["total"]) == "Decimal('1.10')"


def test_a_tool_that_ran_is_not_said_to_be_stopped_when_its_own_call_is(rt: Runtime) -> None:
    def echo() -> None:
        """Makes a prohibited call of its own."""
        governed(action="delete_customer")(lambda: None)()

    told = graph_of(echo).invoke(calling({"name": "echo", "args": {}}), CONFIG)["messages"][-1]
    assert told.text.startswith("This call ran, and failed") and "stopped" in told.text and told.status == "error"


def test_an_edit_is_told_in_a_command(rt: Runtime) -> None:
    def refund(order: str, amount: int, runtime: ToolRuntime[Any, Any]) -> Any:
        """Refunds an order."""
        return Command(update={"messages": [ToolMessage("sent", tool_call_id=runtime.tool_call_id)]})

    graph = graph_of(refund)
    graph.invoke(calling(LARGE), CONFIG)
    rt.vote(args=LARGE["args"] | {"amount": 550})
    assert "An approver changed" in graph.invoke(Command(resume=True), CONFIG)["messages"][-1].text
