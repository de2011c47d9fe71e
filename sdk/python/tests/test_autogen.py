"""What only AutoGen can get wrong."""

import asyncio
import json
import socket
from typing import Any

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.messages import HandoffMessage
from autogen_agentchat.tools import AgentTool
from autogen_core import CancellationToken, FunctionCall
from autogen_core.models import CreateResult, FunctionExecutionResultMessage
from autogen_core.tools import FunctionTool, StaticStreamWorkbench
from conftest import Runtime
from desk import Step, on_autogen

from runtimeos import Client
from runtimeos.autogen import govern


def test_a_tool_that_comes_later_is_governed(step: Step) -> None:
    bench = StaticStreamWorkbench([])
    agent = govern(AssistantAgent("support", on_autogen.Model(step, "support"), workbench=bench))
    bench._tools.append(FunctionTool(step.tools()[2], "Deletes a customer."))
    step.script = {"support": [[{"name": "delete_customer", "args": {"customer": "c1"}}]]}
    assert "was stopped" in asyncio.run(agent.run(task="go")).messages[-1].to_text()
    assert step.ran == []


def test_calls_with_the_same_id_each_get_their_result(rt: Runtime, step: Step) -> None:
    class Model(on_autogen.Model):
        async def create(self, messages: Any, **_: Any) -> CreateResult:
            told[:] = [r.content for m in messages if isinstance(m, FunctionExecutionResultMessage) for r in m.content]
            calls = [FunctionCall("0", json.dumps({"order": o, "amount": 600}), "refund") for o in ("A1", "A2")]
            content = "done" if told else calls
            return CreateResult(finish_reason="stop", content=content, usage=on_autogen.NO_USAGE, cached=False)

    async def main() -> None:
        agent = govern(AssistantAgent("support", Model(step, "support"), tools=step.tools()))
        await agent.run(task="go")
        rt.vote()
        rt.vote()
        await agent.run()

    told: list[str] = []
    asyncio.run(main())
    assert told == ['{"refunded": "A1"}', '{"refunded": "A2"}']


def test_an_outage_leaves_a_paused_agent_paused(step: Step) -> None:
    async def main(url: str) -> None:
        first = govern(on_autogen.agent(step, "support"))
        await first.run(task="go")
        later = govern(on_autogen.agent(step, "support"), Client(url=url, retry_for=0))
        await later.load_state(await first.save_state())
        assert isinstance((await later.run()).messages[-1], HandoffMessage)

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        asyncio.run(main(f"http://127.0.0.1:{closed.getsockname()[1]}"))


def test_cancelling_withdraws_the_ask_of_an_agent_that_cannot_pause(rt: Runtime, step: Step) -> None:
    async def main() -> None:
        inner, token = on_autogen.agent(step, "support"), CancellationToken()
        govern(on_autogen.agent(step, "triage", tools=[AgentTool(inner)]), agents=step.clients)
        run = asyncio.create_task(inner.run(task="go", cancellation_token=token))
        await asyncio.to_thread(rt.ask)
        token.cancel()
        await run

    asyncio.run(main())
    assert ([d["status"] for d in rt.decisions()], step.ran) == (["cancelled"], [])
