"""What only the OpenAI Agents SDK can get wrong."""

import asyncio
from typing import Any

import pydantic
import pytest
from agents import Agent, RunConfig, Runner, ToolExecutionConfig, function_tool
from agents.mcp import MCPServerStreamableHttp
from conftest import LARGE, Runtime
from desk import Step, on_openai_agents

from runtimeos import Ungovernable
from runtimeos.openai_agents import govern, release


def support(step: Step, tool: Any) -> Agent[Any]:
    return govern(on_openai_agents.agent(step, "support").clone(tools=[tool]))


def test_an_ask_pauses_though_guardrails_run_before_approval(rt: Runtime, step: Step) -> None:
    config = RunConfig(tool_execution=ToolExecutionConfig(pre_approval_tool_input_guardrails=True))

    async def main() -> None:
        agent = on_openai_agents.build(step)
        state = (await Runner.run(agent, "go", run_config=config)).to_state()
        rt.vote()
        assert await release(state) == []
        await Runner.run(agent, state, run_config=config)

    asyncio.run(main())
    assert step.ran == ["refund A1 600"]


def test_a_tools_own_approval_stays_as_strict(step: Step) -> None:
    async def forced(_: Any, args: dict[str, Any], __: str) -> bool:
        return bool(args.get("force"))

    @function_tool(needs_approval=forced, strict_mode=False)
    def echo(force: bool = True) -> None:
        step.ran.append("echo")

    step.script = {"support": [[{"name": "echo", "args": {}}]]}
    assert asyncio.run(Runner.run(support(step, echo), "go")).interruptions
    assert step.ran == []


class Order(pydantic.BaseModel):
    order: str
    card: int


def test_a_masked_result_need_not_fit_the_output_type(step: Step) -> None:
    @function_tool(output_type=Order)
    def lookup(order: str) -> Order:
        return Order(order=order, card=41111111)

    step.script = {"support": [[{"name": "lookup", "args": {"order": "A1"}}]]}
    asyncio.run(Runner.run(support(step, lookup), "go"))
    assert "A1" in str(step.told) and "4111" not in str(step.told)


def test_an_edit_is_told_whatever_the_tool_returns(rt: Runtime, step: Step) -> None:
    @function_tool
    def refund(order: str, amount: int) -> int:
        return 7

    async def main() -> None:
        agent = support(step, refund)
        state = (await Runner.run(agent, "go")).to_state()
        rt.vote(args=LARGE["args"] | {"amount": 550})
        await release(state)
        await Runner.run(agent, state)

    asyncio.run(main())
    assert "An approver changed" in str(step.told)


def test_a_governed_agent_is_not_handed_to_another_client(rt: Runtime, step: Step) -> None:
    agent, other = govern(on_openai_agents.agent(step, "support"), rt.support), rt.client("agent", "support")
    with pytest.raises(Ungovernable, match="another client"):
        govern(agent, other)
    assert asyncio.run(Runner.run(govern(agent.clone(), other), "go")).interruptions
    assert rt.decisions() == []


def test_a_connection_to_the_gateway_is_one_agents(rt: Runtime, step: Step) -> None:
    headers = {"Authorization": f"Bearer {rt.support.token}"}
    gateway = MCPServerStreamableHttp({"url": f"{rt.support.url}/mcp", "headers": headers})
    agent = govern(Agent[Any](name="support", mcp_servers=[gateway]))
    agent.handoffs.append(Agent(name="triage", mcp_servers=[gateway]))
    with pytest.raises(Ungovernable, match="triage connects to /mcp without its own token"):
        govern(agent, agents=step.clients)


def test_a_stored_prompt_may_not_choose_the_tools(rt: Runtime) -> None:
    with pytest.raises(Ungovernable, match="stored prompt"):
        govern(Agent(name="support", prompt={"id": "pmpt_1"}))
