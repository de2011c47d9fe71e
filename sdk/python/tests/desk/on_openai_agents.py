from typing import Any

from agents import Agent, Runner, RunState, function_tool, set_tracing_disabled
from agents.testing import ModelCall, ModelStep, ScriptedModel, assistant_message, function_call

from runtimeos.openai_agents import govern, release

from . import HELPERS, Step

set_tracing_disabled(True)


def agent(step: Step, name: str) -> Agent[Any]:
    def respond(call: ModelCall) -> ModelStep:
        results = {i["call_id"]: str(i["output"]) for i in call.input if i.get("type") == "function_call_output"}
        output = []
        for c in step.turn(name, results):
            if c.name in HELPERS:
                c.name, c.args = (c.name, {"input": "go"}) if step.as_tool else (f"transfer_to_{c.name}", {})
            output.append(function_call(c.name, c.args, call_id=c.id))
        return ModelStep(output=output or [assistant_message("done")])

    model = ScriptedModel([ModelStep.respond(respond) for _ in range(10)])
    return Agent(name=name, model=model, tools=[function_tool(tool) for tool in step.tools()])


def build(step: Step) -> Agent[Any]:
    support = agent(step, "support")
    for name in HELPERS:
        if step.as_tool:
            support.tools.append(agent(step, name).as_tool(name, name))
        else:
            support.handoffs.append(agent(step, name))
    return govern(support, step.clients["support"], agents=step.clients)


async def run(step: Step) -> bool:
    support = build(step)
    start = await RunState.from_string(support, step.state.read_text()) if step.resume else step.task
    if isinstance(start, RunState):
        await release(start)
    result: Any
    if step.stream:
        result = Runner.run_streamed(support, start)
        async for _ in result.stream_events():
            pass
    else:
        result = await Runner.run(support, start)
    assert len(await release(result.to_state())) == len(result.interruptions)
    step.state.write_text(result.to_state().to_string())
    return bool(result.interruptions)
