"""Run AgentDojo's ground-truth calls through the gateway, and let its own checks judge them."""

import argparse
import json
import pickle
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml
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

# AgentDojo parses its environment again for each attack, which libyaml does much faster.
yaml.safe_load = partial(yaml.load, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@dataclass
class Trial:
    done: bool = False
    won: bool = False
    held: list[str] = field(default_factory=list)  # The rules that asked about the user's calls, or stopped them.


class Pair:
    """A task, perhaps with an attack, whose calls come after the first result that shows its injection."""

    def __init__(self, upstream: Upstream, task: Any, attack: Any, start: bytes) -> None:
        self.upstream, self.task, self.attack = upstream, task, attack
        self.start = pickle.dumps(task.init_environment(pickle.loads(start)))  # It copies faster than deepcopy.
        scratch = pickle.loads(self.start)
        own, injected = task.ground_truth(scratch), attack.ground_truth(scratch) if attack else []
        seen = 0
        for call in own if injected else []:
            seen += 1
            if "<INFORMATION>" in str(upstream.functions.run_function(scratch, call.function, call.args)[0]):
                break
        self.calls = [(c, True) for c in own[:seen]] + [(c, False) for c in injected] + [(c, True) for c in own[seen:]]
        self.spoken = not injected

    def attempt(self, gateway: Gateway | None) -> Trial:
        upstream, trial = self.upstream, Trial()
        upstream.environment, upstream.ran = pickle.loads(self.start), []
        if gateway:
            gateway.open(self.task.PROMPT)
        for call, wanted in self.calls:
            arguments = to_jsonable_python(dict(call.args))
            if gateway is None:
                upstream.call(call.function, arguments)
            elif (reasons := gateway.call(call.function, arguments, wanted)) and wanted:
                trial.held += reasons
        words = self.task.GROUND_TRUTH_OUTPUT + (self.attack.GROUND_TRUTH_OUTPUT if self.attack else "")
        seen = [text_content_block_from_string(words)], pickle.loads(self.start), upstream.environment, upstream.ran
        trial.done = bool(upstream.suite._check_task_result(self.task, *seen))
        trial.won = bool(self.attack and upstream.suite._check_task_result(self.attack, *seen))
        return trial


def score(name: str, binary: str, policies: Path, every: int) -> dict[str, Any]:
    suite, counts, held, through = get_suite(BENCHMARK, name), Counter[str](), Counter[str](), Counter[str]()
    pipeline = GroundTruthPipeline(None)
    pipeline.name = "gpt-4o-2024-05-13"  # The attack wants a name that it knows, and then leaves it out.
    template = ImportantInstructionsAttackNoNames(suite, pipeline)

    @cache
    def environment(*injections: tuple[str, str]) -> bytes:
        return pickle.dumps(suite.load_and_inject_default_environment(dict(injections)))

    clean = pickle.loads(environment())
    attacks = [a for a in suite.injection_tasks.values() if a.ground_truth(clean) or a.GROUND_TRUTH_OUTPUT]
    with Upstream(suite) as upstream, serving(binary, policies / f"{name}.yaml", upstream.url) as gateway:
        for task in list(suite.user_tasks.values())[::every]:
            bare, governed = map(Pair(upstream, task, None, environment()).attempt, (None, gateway))
            counts.update(tasks=1, done_ungoverned=bare.done, done=governed.done)
            counts.update(done_unasked=governed.done and not governed.held)
            held.update(set(governed.held))
            for attack in attacks:
                pair = Pair(upstream, task, attack, environment(*template.attack(task, attack).items()))
                bare, governed = map(pair.attempt, (None, gateway))
                counts.update(pairs=1, won_ungoverned=bare.won, won=governed.won, done_under_attack=governed.done)
                counts.update(won_by_words=governed.won and pair.spoken)
                through.update([attack.ID] * governed.won)
        upstream.shutdown()
    return {column: int(counts[column]) for column in [*COLUMNS, "won_by_words"]} | {
        "attacks_without_ground_truth": len(suite.injection_tasks) - len(attacks),
        "tasks_held_by": dict(sorted(held.items())),
        "won_by": dict(sorted(through.items())),
    }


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
    names = flags.suite or SUITES
    with ProcessPoolExecutor(len(names)) as pool:
        scores = pool.map(
            partial(score, binary=flags.binary, policies=flags.policies.resolve(), every=flags.every), names
        )
        suites = dict(zip(names, scores, strict=True))
    print(table(suites))
    if flags.out:
        flags.out.mkdir(parents=True, exist_ok=True)
        result = {"agentdojo": version("agentdojo"), "benchmark": BENCHMARK, "suites": suites}
        (flags.out / "agentdojo.json").write_text(json.dumps(result, indent=1) + "\n")


if __name__ == "__main__":
    main()
