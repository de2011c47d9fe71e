"""Errors. The text of each says what happened and what to do, so it can be shown to a model."""

from . import _json
from ._views import Decision, Execution


class Error(Exception):
    """The base of this package's errors."""

    _from_tool = False
    """It came out of a permitted tool's own code, so it is about another call than the tool's."""


class Unreachable(Error):
    """The Runtime gave no usable answer."""


class Problem(Error):
    """The Runtime refused a request. Branch on code."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status, code, detail)
        self.status, self.code, self.detail = status, code, detail

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"


class Unavailable(Problem, Unreachable):
    """The Runtime answered that it cannot serve, which callers may treat as no answer."""


class Ungovernable(Error):
    """A function, a tool or an agent cannot be governed as it is set up."""


class UnknownOutcome(Exception):
    """For a governed function to raise when it cannot tell whether its effect happened."""


class Unreported(Error):
    """The call ran, but its result could not be recorded, and so is withheld."""


class NotRun(Error):
    """The decision does not allow the function to run."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision

    def _say(self, what: str, *more: str) -> str:
        texts = [f"{what} (decision {self.decision.id})", *dict.fromkeys(filter(None, more))]
        return " ".join(t if t.endswith((".", "!", "?")) else t + "." for t in texts)

    def _reasons(self) -> list[str]:
        return [reason.message for reason in self.decision.reasons]


class Stopped(NotRun):
    """The policy said Stop."""

    def __str__(self) -> str:
        return self._say("Not run: this call was stopped", *self._reasons(), self._advice())

    def _advice(self) -> str:
        codes = {reason.code for reason in self.decision.reasons}
        retry_at = max((reason.retry_at or "" for reason in self.decision.reasons), default="")
        if "halted" in codes:
            return "Stop here and tell the user; only a person can resume."
        if codes == {"args"}:
            return "Correct the arguments and call again."
        if codes == {"limit"} and retry_at:
            return f"Do not try again before {retry_at}; tell the user."
        return "Do not repeat it or work around it; tell the user."


class Waiting(NotRun):
    """The call still waits for a vote."""

    def __str__(self) -> str:
        return self._say("Not run yet: this call waits for a person's approval", *self._reasons())


class Rejected(NotRun):
    """An approver said no. Expired and Cancelled are kinds of it."""

    def __str__(self) -> str:
        votes = [vote for gate in self.decision.raw["gates"] for vote in gate["votes"]]
        said = [f'The approver said: "{v["comment"]}"' for v in votes if v["vote"] == "reject" and v.get("comment")]
        return self._say("Not run: this call was rejected", *said, "Do not repeat it; tell the user.")


class Expired(Rejected):
    """Nobody voted in time, or the permit lapsed unused."""

    def __str__(self) -> str:
        return self._say("Not run: this call expired", "If it is still wanted, repeat it to ask again.")


class Cancelled(Rejected):
    """The call was withdrawn."""

    def __str__(self) -> str:
        return self._say("Not run: this call was cancelled", "Repeat it only if the user still wants it.")


class Used(NotRun):
    """The permit has been redeemed before, or by the gateway. The execution says what came of it."""

    def __init__(self, decision: Decision, execution: Execution | None = None) -> None:
        super().__init__(decision)
        self.execution = execution or decision.executions[-1]

    def __str__(self) -> str:
        e = self.execution
        if e.outcome in ("running", "unknown"):
            return self._say(
                "Outcome unknown: this call was started, and may have taken effect", "Do not repeat it; tell the user."
            )
        text = self._say(f"This call ran once, and {e.outcome}", e.error or "")
        return text if e.result is None else f"{text} Its result: {_json.to_text(e.result)}"


def refusal(decision: Decision) -> NotRun | None:
    """Returns why a decision's call may not run now, or None if it may."""
    # A permit for several executions is spent again only after a failure.
    if decision.status == "permitted" and decision.permit and all(e.outcome == "failed" for e in decision.executions):
        return None
    if decision.executions:
        return Used(decision)
    kinds = {"pending": Waiting, "rejected": Rejected, "expired": Expired, "cancelled": Cancelled}
    return kinds.get(decision.status, Stopped)(decision)


def for_model(error: Error) -> str:
    """Returns the tool result that stands for an error."""
    if error._from_tool:
        return f"This call ran, and failed in a step of its own: {error}"
    if isinstance(error, NotRun | Unreported):
        return str(error)
    return f"Not run: {error} Tell the user."


def is_failure(error: Error) -> bool:
    """Reports whether a framework should mark that result as an error."""
    return error._from_tool or not (isinstance(error, Used) and error.execution.outcome == "succeeded")
