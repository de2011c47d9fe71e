"""One refund desk, built on each framework. The Go suite in test/python gives it scripts, and votes."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runtimeos import Client

HELPERS = ("triage", "billing")


@dataclass
class Call:
    """A tool call by the scripted model. One that is named after an agent is a handoff."""

    id: str
    name: str
    args: dict[str, Any]


@dataclass
class Step:
    """One run of the desk, from a task or from where the last one paused."""

    task: str
    script: dict[str, list[list[dict[str, Any]]]]
    resume: bool
    stream: bool
    as_tool: bool
    folder: Path
    clients: dict[str, Client]
    ran: list[str] = field(default_factory=list)
    told: dict[str, str] = field(default_factory=dict)

    @property
    def state(self) -> Path:
        return self.folder / f"{self.task}.state"

    def turn(self, agent: str, results: dict[str, str]) -> list[Call]:
        """Is the model: it notes the results that it is shown, and returns its first turn that has none."""
        self.told |= results
        for t, turn in enumerate(self.script.get(agent, [])):
            calls = [Call(f"call_{self.task}_{agent}_{t}_{i}", c["name"], c["args"]) for i, c in enumerate(turn)]
            if calls[0].id not in results:
                return calls
        return []

    def tools(self) -> list[Any]:
        def lookup(order: str) -> dict[str, str]:
            """Finds an order."""
            self.ran.append(f"lookup {order}")
            if order == "missing":
                raise LookupError("no such order")
            return {"order": order, "card": "4111-1111"}

        def refund(order: str, amount: float) -> str:
            """Refunds an order."""
            self.ran.append(f"refund {order} {amount:g}")
            return json.dumps({"refunded": order})

        def delete_customer(customer: str) -> str:
            """Deletes a customer."""
            self.ran.append(f"delete_customer {customer}")
            return "deleted"

        return [lookup, refund, delete_customer]
