"""What each adapter refuses. The scenario that they all pass is in test/python."""

import asyncio
import re
from pathlib import Path
from typing import Any

import agents
import pytest
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import Swarm
from claude_agent_sdk import ClaudeAgentOptions
from conftest import LARGE, Runtime
from desk import Step, on_autogen, on_langgraph, on_openai_agents
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from runtimeos import Ungovernable, autogen, claude, openai_agents
from runtimeos.langgraph import Governed


def test_hosted_tools_are_refused(step: Step) -> None:
    with pytest.raises(Ungovernable, match="web_search"):
        openai_agents.govern(agents.Agent(name="support", tools=[agents.WebSearchTool()]))
    model = on_langgraph.Model(step=step, agent="support")
    with pytest.raises(Ungovernable, match="web_search"):
        create_agent(model, [{"type": "web_search"}], middleware=[Governed()]).invoke(
            {"messages": [HumanMessage("go")]}
        )


def test_a_handoff_needs_an_identity_of_its_own(step: Step) -> None:
    support = agents.Agent[Any](name="support", handoffs=[agents.handoff(on_openai_agents.agent(step, "triage"))])
    with pytest.raises(Ungovernable, match="triage has no identity"):
        openai_agents.govern(support)
    with pytest.raises(Ungovernable, match="same token"):
        openai_agents.govern(support, agents={"triage": step.clients["support"]})
    with pytest.raises(Ungovernable, match="triage has no identity"):
        autogen.govern(Swarm([on_autogen.agent(step, "support"), on_autogen.agent(step, "triage")]))

    hook: Any = (claude.govern(ClaudeAgentOptions()).hooks or {})["PreToolUse"][0].hooks[0]
    verdict = asyncio.run(hook({"tool_name": "Agent", "tool_input": {"subagent_type": "triage"}}, None, None))
    assert verdict["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_a_local_approval_is_no_vote(rt: Runtime, step: Step) -> None:
    async def main() -> None:
        support = on_openai_agents.build(step)
        paused = await agents.Runner.run(support, "go")
        state = paused.to_state()
        state.approve(paused.interruptions[0], always_approve=True)
        resumed = asyncio.create_task(agents.Runner.run(support, state))
        assert not (await asyncio.wait([resumed], timeout=0.3))[0]
        await asyncio.to_thread(rt.vote, "reject")
        await resumed

    asyncio.run(main())
    assert step.ran == []
    assert "was rejected" in str(step.told)


def test_a9_in_a_tool_node_that_runs_again(rt: Runtime, step: Step) -> None:
    calls = [{"id": f"c{i}", "name": "lookup", "args": {"order": f"C{i}"}} for i in range(4)] + [{"id": "r", **LARGE}]
    builder = StateGraph(MessagesState).add_node("tools", Governed().tool_node(step.tools())).add_edge(START, "tools")
    graph: Any = builder.compile(checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    assert graph.invoke({"messages": [AIMessage("", tool_calls=calls)]}, config)["__interrupt__"]
    rt.vote()
    messages = graph.invoke(Command(resume=True), config)["messages"]
    assert sorted(step.ran) == ["lookup C0", "lookup C1", "lookup C2", "lookup C3", "refund A1 600"]
    assert [m.status for m in messages[1:]] == ["success"] * 5
    assert "C0" in messages[1].text and len(rt.decisions()) == 5


def test_a_governed_autogen_agent_cannot_be_dumped_or_governed_twice(step: Step) -> None:
    agent: AssistantAgent = autogen.govern(on_autogen.agent(step, "support"))
    with pytest.raises(Ungovernable, match="already"):
        autogen.govern(agent)
    with pytest.raises(Ungovernable, match="dumped"):
        agent._workbench[0]._to_config()


def test_the_snippets_in_the_docs_run(rt: Runtime, step: Step, monkeypatch: pytest.MonkeyPatch) -> None:
    for name, client in {
        "APP": rt.client("app", "desk"),
        "EXECUTOR": rt.client("executor", "bank"),
        "BILLING": step.clients["billing"],
    }.items():
        monkeypatch.setenv(f"{name}_TOKEN", client.token)
    step.script = {"support": [[{"name": "lookup", "args": {"order": "A1"}}]]}
    models = {
        "openai_agents": on_openai_agents.agent(step, "support").model,
        "langgraph": on_langgraph.Model(step=step, agent="support"),
        "autogen": on_autogen.Model(step, "support"),
    }
    names: dict[str, Any] = {"lookup": step.tools()[0]}
    page = (Path(__file__).parents[3] / "docs" / "python.md").read_text()
    for snippet in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        names["model"] = next((m for name, m in models.items() if f"runtimeos.{name}" in snippet), None)
        exec(snippet, names)
    assert step.ran == ["lookup A1"] * 3
    assert [d["status"] for d in rt.decisions()] == ["used"] * 5
