import asyncio
from typing import Any, Self

from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import BaseTool, tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from runtimeos.langgraph import Governed

from . import HELPERS, Step


class Model(BaseChatModel):
    step: Any
    agent: str

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        results = {m.tool_call_id: m.text for m in messages if isinstance(m, ToolMessage)}
        calls = [{"id": c.id, "name": c.name, "args": c.args} for c in self.step.turn(self.agent, results)]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("" if calls else "done", tool_calls=calls))])


def agent(step: Step, name: str, handoffs: list[BaseTool]) -> Any:
    tell_errors = ToolRetryMiddleware[Any, Any](max_retries=0)
    governed = Governed(step.clients[name], handoffs=HELPERS)
    return create_agent(Model(step=step, agent=name), [*step.tools(), *handoffs], middleware=[tell_errors, governed])


def build(step: Step, saver: Any) -> Any:
    helpers = {name: agent(step, name, []) for name in HELPERS}

    def handoff(name: str) -> BaseTool:
        def transfer() -> Any:
            if step.as_tool:
                return helpers[name].invoke({"messages": "go"})["messages"][-1].text
            return Command(goto=name, graph=Command.PARENT)

        return tool(name, description=name)(transfer)

    graph = StateGraph(MessagesState)
    for name, node in {"support": agent(step, "support", [handoff(name) for name in HELPERS]), **helpers}.items():
        graph.add_node(name, node)
    return graph.add_edge(START, "support").compile(checkpointer=saver)


async def run(step: Step) -> bool:
    start: Any = Command(resume="approve") if step.resume else {"messages": step.task}
    config = {"configurable": {"thread_id": step.task}}
    if step.stream:
        async with AsyncSqliteSaver.from_conn_string(str(step.state)) as async_saver:
            updates = [update async for update in build(step, async_saver).astream(start, config)]
            return any("__interrupt__" in update for update in updates)
    with SqliteSaver.from_conn_string(str(step.state)) as saver:
        return "__interrupt__" in await asyncio.to_thread(build(step, saver).invoke, start, config)
