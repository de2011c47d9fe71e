import json
from collections.abc import AsyncGenerator, Sequence
from typing import Any

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import HandoffTermination, TextMentionTermination
from autogen_agentchat.messages import HandoffMessage
from autogen_agentchat.teams import Swarm
from autogen_agentchat.tools import AgentTool
from autogen_core import FunctionCall
from autogen_core.models import (
    ChatCompletionClient,
    CreateResult,
    FunctionExecutionResultMessage,
    LLMMessage,
    ModelInfo,
    RequestUsage,
)

from runtimeos.autogen import govern

from . import HELPERS, Step

NO_USAGE = RequestUsage(0, 0)
INFO = ModelInfo(vision=False, function_calling=True, json_output=False, family="unknown", structured_output=False)


class Model(ChatCompletionClient):
    def __init__(self, step: Step, agent: str) -> None:
        self.step, self.agent = step, agent

    async def create(self, messages: Sequence[LLMMessage], **_: Any) -> CreateResult:
        told = [r for m in messages if isinstance(m, FunctionExecutionResultMessage) for r in m.content]
        calls = []
        for c in self.step.turn(self.agent, {r.call_id: r.content for r in told}):
            if c.name in HELPERS:
                c.name, c.args = (c.name, {"task": "go"}) if self.step.as_tool else (f"transfer_to_{c.name}", {})
            calls.append(FunctionCall(c.id, json.dumps(c.args), c.name))
        last = "over" if self.step.as_tool and self.agent in HELPERS else "done"
        return CreateResult(finish_reason="stop", content=calls or last, usage=NO_USAGE, cached=False)

    async def create_stream(self, messages: Sequence[LLMMessage], **_: Any) -> AsyncGenerator[CreateResult, None]:
        yield await self.create(messages)

    async def close(self) -> None:
        pass

    def actual_usage(self) -> RequestUsage:
        return NO_USAGE

    def total_usage(self) -> RequestUsage:
        return NO_USAGE

    def count_tokens(self, *_: Any, **__: Any) -> int:
        return 0

    def remaining_tokens(self, *_: Any, **__: Any) -> int:
        return 1000

    @property
    def capabilities(self) -> Any:
        return INFO

    @property
    def model_info(self) -> ModelInfo:
        return INFO


def agent(step: Step, name: str, tools: Sequence[AgentTool] = (), handoffs: Sequence[str] = ()) -> AssistantAgent:
    return AssistantAgent(
        name,
        Model(step, name),
        tools=[*step.tools(), *tools],
        handoffs=list(handoffs),
        max_tool_iterations=10,
        model_client_stream=step.stream,
    )


async def run(step: Step) -> bool:
    helpers = [agent(step, name) for name in HELPERS]
    if step.as_tool:
        members = [agent(step, "support", tools=[AgentTool(helper) for helper in helpers])]
    else:
        members = [agent(step, "support", handoffs=HELPERS), *helpers]
    ends = HandoffTermination("user") | TextMentionTermination("done")
    team = govern(Swarm([*members], termination_condition=ends), agents=step.clients)
    task: str | HandoffMessage = step.task
    if step.resume:
        paused, state = json.loads(step.state.read_text())
        await team.load_state(state)
        task = HandoffMessage(source="user", target=paused, content="Approved.")
    last = (await team.run(task=task)).messages[-1]
    step.state.write_text(json.dumps([last.source, await team.save_state()], default=str))
    return isinstance(last, HandoffMessage)
