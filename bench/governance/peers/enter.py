"""Speak the adapter protocol for one of the other entrants: enter.py NAME OPA."""

import json
import sys
from typing import Any

from baselines import AskOnEveryWrite, NoGovernance
from host import Host
from opa import Opa, StatelessOpa


def start(name: str, opa: str, folder: str, tools: dict[str, str]) -> Host:
    if name == "agt":
        from agt import Toolkit  # It takes seconds to import.

        return Toolkit(folder, tools, opa)
    if name in ("opa", "opa-stateless"):
        return (Opa if name == "opa" else StatelessOpa)(folder, tools, opa)
    return {"none": NoGovernance, "ask": AskOnEveryWrite}[name](folder, tools)


def answer(value: Any) -> None:
    print(json.dumps(value), flush=True)


def main() -> None:
    host = start(sys.argv[1], sys.argv[2], **json.loads(sys.stdin.readline())["with"])
    try:
        answer(None)
        for line in sys.stdin:
            request = json.loads(line)
            answer(getattr(host, request["op"])(**request["with"]))
    finally:
        host.crash()


if __name__ == "__main__":
    main()
