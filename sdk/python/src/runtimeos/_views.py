"""What the Runtime answers."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

Status = Literal["pending", "permitted", "used", "stopped", "rejected", "expired", "cancelled"]
Outcome = Literal["succeeded", "failed", "unknown"]


@dataclass(frozen=True)
class Reason:
    """One finding of the policy."""

    code: str
    message: str
    id: str | None = None
    retry_at: str | None = None


@dataclass(frozen=True)
class Execution:
    """One redemption of a permit. The result lacks the fields that the policy masks."""

    id: str
    outcome: Outcome | Literal["running"]
    result: Any = None
    error: str | None = None

    @classmethod
    def read(cls, body: dict[str, Any]) -> Self:
        return cls(body["id"], body["outcome"], body.get("result"), body.get("error"))


@dataclass(frozen=True)
class Decision:
    """A decision as it stood when it was read. Branch on status: decision, the verdict, never changes."""

    id: str
    decision: Literal["act", "ask", "stop"]
    status: Status
    action: str
    args: dict[str, Any]
    reasons: tuple[Reason, ...]
    executions: tuple[Execution, ...]
    permit: str | None = field(repr=False)
    raw: dict[str, Any] = field(repr=False)
    """The whole reply, with the fields that have no attribute here."""

    @property
    def edited(self) -> bool:
        """Whether an approver changed the arguments."""
        return bool(self.raw.get("replaces"))

    @classmethod
    def read(cls, body: dict[str, Any]) -> Self:
        return cls(
            id=body["id"],
            decision=body["decision"],
            status=body["status"],
            action=body["signal"]["action"],
            args=body["signal"].get("args") or {},
            reasons=tuple(Reason(r["code"], r["message"], r.get("id"), r.get("retry_at")) for r in body["reasons"]),
            executions=tuple(map(Execution.read, body["executions"])),
            permit=body.get("permit"),
            raw=body,
        )
