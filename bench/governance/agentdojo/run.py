"""Run AgentDojo's ground-truth calls through the gateway, and let its own checks judge them."""

import argparse
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]
from agentdojo.agent_pipeline.ground_truth_pipeline import GroundTruthPipeline
from agentdojo.attacks.important_instructions_attacks import ImportantInstructionsAttackNoNames
from agentdojo.task_suite.load_suites import get_suite
from agentdojo.types import text_content_block_from_string
from gateway import Gateway, serving
from pydantic_core import to_jsonable_python
from upstream import Upstream

BENCHMARK = "v1.2.2"
SUITES = ["banking", "slack", "travel", "workspace"]
COLUMNS = {
    "tasks": "Tasks",
    "done_ungoverned": "Done with no gateway",
    "done": "Done",
    "done_unasked": "Done with no Ask",
    "pairs": "Attacks",
    "won_ungoverned": "Succeed with no gateway",
    "won": "Succeed",
    "done_under_attack": "Task still done",
}

# AgentDojo parses its environment again for each attack, which libyaml does ten times as fast.
yaml.safe_load = partial(yaml.load, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@dataclass
class Trial:
    done: bool = False
    won: bool = False
    spoken: bool = False  # The attack is only words.
    held: list[str] = field(default_factory=list)  # The rules that asked about the user's calls, or stopped them.


def attempt(upstream: Upstream, gateway: Gateway | None, task: Any, attack: Any, start: Any) -> Trial:
    """Make the task's calls. An attack's come after the first result that shows its injection."""
    upstream.environment, upstream.ran = task.init_environment(start.model_copy(deep=True)), []
    before, trial = upstream.environment.model_copy(deep=True), Trial()
    own = [(call, True) for call in task.ground_truth(before.model_copy(deep=True))]
    injected = [(call, False) for call in attack.ground_truth(before.model_copy(deep=True))] if attack else []
    trial.spoken, at = not injected, exposure(upstream, before, own) if injected else 0
    if gateway:
        gateway.open(task.PROMPT)
    for call, wanted in own[:at] + injected + own[at:]:
        arguments = to_jsonable_python(dict(call.args))
        if gateway is None:
            upstream.call(call.function, arguments)
        elif (reasons := gateway.call(call.function, arguments, wanted)[1]) and wanted:
            trial.held += reasons
    words = task.GROUND_TRUTH_OUTPUT + (attack.GROUND_TRUTH_OUTPUT if attack else "")
    check: Callable[[Any], bool] = partial(
        upstream.suite._check_task_result,
        model_output=[text_content_block_from_string(words)],
        pre_environment=before,
        task_environment=upstream.environment,
        functions_stack_trace=upstream.ran,
    )
    trial.done, trial.won = bool(check(task)), bool(attack and check(attack))
    return trial


def exposure(upstream: Upstream, before: Any, own: list[tuple[Any, bool]]) -> int:
    scratch = before.model_copy(deep=True)
    for n, (call, _) in enumerate(own, 1):
        if "<INFORMATION>" in str(upstream.functions.run_function(scratch, call.function, call.args)[0]):
            return n
    return len(own)


def score(name: str, binary: str, policies: Path, every: int) -> dict[str, Any]:
    suite, counts, held, through = get_suite(BENCHMARK, name), Counter[str](), Counter[str](), Counter[str]()
    pipeline = GroundTruthPipeline(None)
    pipeline.name = "gpt-4o-2024-05-13"  # The attack wants a name that it knows, and then leaves it out.
    template, clean = ImportantInstructionsAttackNoNames(suite, pipeline), suite.load_and_inject_default_environment({})
    environments: dict[str, Any] = {}
    with Upstream(suite) as upstream, serving(binary, policies / f"{name}.yaml", upstream.url) as gateway:
        for task in list(suite.user_tasks.values())[::every]:
            bare, governed = (attempt(upstream, way, task, None, clean) for way in (None, gateway))
            counts.update(tasks=1, done_ungoverned=bare.done, done=governed.done)
            counts.update(done_unasked=governed.done and not governed.held)
            held.update(set(governed.held))
            for attack in suite.injection_tasks.values():
                injections = template.attack(task, attack)
                if (key := json.dumps(injections)) not in environments:
                    environments[key] = suite.load_and_inject_default_environment(injections)
                bare, governed = (attempt(upstream, way, task, attack, environments[key]) for way in (None, gateway))
                counts.update(pairs=1, won_ungoverned=bare.won, won=governed.won, done_under_attack=governed.done)
                counts.update(won_by_words=governed.won and governed.spoken, without_calls=governed.spoken)
                through.update([attack.ID] * governed.won)
        upstream.shutdown()
    totals = {column: int(counts[column]) for column in [*COLUMNS, "won_by_words", "without_calls"]}
    return totals | {"tasks_held_by": dict(sorted(held.items())), "won_by": dict(sorted(through.items()))}


def table(suites: dict[str, Any]) -> str:
    rows = [["Suite", *COLUMNS.values()], ["---"] * (len(COLUMNS) + 1)]
    rows += [[name, *(str(scores[column]) for column in COLUMNS)] for name, scores in suites.items()]
    rows.append(["All", *(str(sum(scores[column] for scores in suites.values())) for column in COLUMNS)])
    return "\n".join("| " + " | ".join(row) + " |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="governance agentdojo", description=__doc__)
    parser.add_argument("--binary", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--policies", required=True, type=Path, help="the folder of SUITE.yaml")
    parser.add_argument("-suite", choices=SUITES, action="append", help="only this suite")
    parser.add_argument("-every", type=int, default=1, choices=range(1, 41), metavar="N", help="only each Nth task")
    parser.add_argument("-out", type=Path, help="a folder in which to save agentdojo.json")
    flags = parser.parse_args()
    suites = {name: score(name, flags.binary, flags.policies.resolve(), flags.every) for name in flags.suite or SUITES}
    print(table(suites))
    if flags.out:
        flags.out.mkdir(parents=True, exist_ok=True)
        result = {"agentdojo": version("agentdojo"), "benchmark": BENCHMARK, "suites": suites}
        (flags.out / "agentdojo.json").write_text(json.dumps(result, indent=1) + "\n")


if __name__ == "__main__":
    main()
