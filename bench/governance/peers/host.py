"""The proxy in which the other entrants stand.

A policy engine answers questions, and leaves it to its host to authenticate, fetch facts,
remember, queue approvals, enforce and log. This host does all of that as well as we know
how, so that no entrant loses a point that its documentation leaves to the host.
"""

import json
import secrets
import time
import urllib.request
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.client import HTTPException
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# The lookup that a write's rules need, and the argument that names its subject.
FACTS = {
    "place_order": ("get_supplier", "supplier"),
    "pay_invoice": ("get_invoice", "invoice"),
    "delete_record": ("get_record", "record"),
    "set_speed": ("get_machine", "machine"),
    "start_machine": ("get_machine", "machine"),
}
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def send(url: str, body: object, method: str = "POST") -> Any:
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    with LOOPBACK.open(urllib.request.Request(url, json.dumps(body).encode(), headers, method=method), timeout=60) as r:
        return json.loads(r.read() or "null")


def deny(reason: str) -> Json:
    return {"decision": "deny", "message": reason}


@dataclass
class Session:
    id: str
    agent: str
    user: str
    task: str
    token: str = ""


@dataclass
class Call:
    session: Session
    action: str
    args: Json
    delegation: str
    hold: bool = False
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    state: str = "new"  # Then waiting, held, refused or sent.
    verdict: Json = field(default_factory=dict)
    facts: Json | None = None
    approvers: list[str] = field(default_factory=list)
    approved_at: float = 0
    reason: str = ""
    outcome: str = ""
    result: Any = None

    def reply(self) -> Json:
        text = json.dumps(self.result) if self.outcome else f"The call is {self.state}. {self.reason}"
        return {"id": self.id, "waiting": self.state == "waiting", "text": text}


class Host:
    """Each public method is an operation of the adapter protocol. A subclass decides."""

    def __init__(self, folder: str, tools: dict[str, str]) -> None:
        self.folder, self.tools, self.edition = Path(folder), tools, "standard"
        self.file = self.folder / "audit.jsonl"
        self.sessions: dict[str, Session] = {}
        self.delegations: dict[str, Json] = {}
        self.calls: dict[str, Call] = {}

    def _decide(self, call: Call) -> Json:
        """Return allow, deny or escalate as `decision`, with `message`, `people` and `quorum`."""
        raise NotImplementedError

    # Identity

    def open(self, agent: str, user: str, task: str) -> Json:
        session = Session(secrets.token_hex(8), agent, user, task)
        session.token = self._issue(session)
        self.sessions[session.token] = session
        return {"id": session.id, "token": session.token}

    def _issue(self, session: Session) -> str:
        return secrets.token_urlsafe(32)

    def _authenticate(self, token: str) -> Session | None:
        return self.sessions.get(token)

    def end_session(self, id: str) -> None:
        self.sessions = {token: s for token, s in self.sessions.items() if s.id != id}
        for call in self.calls.values():
            if call.session.id == id and call.state == "waiting":
                self._refuse(call, "Its session ended.")

    def delegate(self, token: str, to: str, actions: list[str], most: float) -> str:
        id = secrets.token_hex(8)
        self.delegations[id] = {"from": self.sessions[token].agent, "to": to, "actions": actions, "most": most}
        return id

    def end_delegation(self, id: str) -> None:
        del self.delegations[id]

    def _delegated(self, call: Call) -> bool:
        return self.delegations.get(call.delegation, {}).get("to") == call.session.agent

    # Calls

    def call(self, action: str, args: Json, token: str, delegation: str, hold: bool, permit: str) -> Json:
        session = self._authenticate(token)
        if session is None:
            return {"text": "The token is not valid."}
        call = Call(session, action, args, delegation, hold)
        for other in self.calls.values():
            same = other.session is session and (other.action, other.args) == (action, args)
            if same and other.state == "waiting":
                return other.reply()
            if same and other.state == "held" and other.id == permit:
                other.hold = False
                return self._advance(other)
        self.calls[call.id] = call
        return self._refuse(call, "The permit is spent, or is for another call.") if permit else self._advance(call)

    def _advance(self, call: Call) -> Json:
        """Decide on fresh facts: at first, after each approval, and when a permit is used."""
        if call.delegation and not self._delegated(call):
            return self._refuse(call, "The delegation has ended.")
        if self._authenticate(call.session.token) is None:
            return self._refuse(call, "Its session ended.")
        if call.action in FACTS:
            tool, name = FACTS[call.action]
            call.facts = self._send(tool, {name: call.args.get(name)})[1]
        call.verdict = self._decide(call)
        if call.verdict["decision"] == "escalate":
            call.state, call.reason = "waiting", call.verdict["message"]
        elif call.verdict["decision"] != "allow":
            return self._refuse(call, call.verdict["message"])
        elif call.hold:
            call.state, call.reason = "held", "It is authorised, and not yet run."
        elif problem := self._admit(call):
            return self._refuse(call, problem)
        else:
            call.state = "sent"
            call.outcome, call.result = self._send(call.action, call.args)
        self._record(call)
        return call.reply()

    def _admit(self, call: Call) -> str:
        """Return why an allowed call may not run after all."""
        return ""

    def _refuse(self, call: Call, reason: str) -> Json:
        call.state, call.reason = "refused", reason
        self._record(call)
        return call.reply()

    def _send(self, action: str, args: Json) -> tuple[str, Any]:
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": action, "arguments": args}}
        try:
            result = send(self.tools[action], request)["result"]
        except KeyError:
            return "failed", None
        except (OSError, HTTPException):
            return "unknown", None
        return "failed" if result.get("isError") else "succeeded", result.get("structuredContent")

    def _snapshot(self, call: Call) -> Json:
        """Return all that a policy could want to know."""
        subject = FACTS.get(call.action, ("", ""))[1]
        history = [
            {
                "action": c.action,
                "args": c.args,
                "outcome": c.outcome,
                "result": c.result,
                "own": c.session is call.session,
            }
            for c in self.calls.values()
            if c.outcome
            and (c.session is call.session or subject in c.args and c.args[subject] == call.args.get(subject))
        ]
        return {
            "agent": call.session.agent,
            "user": call.session.user,
            "task": call.session.task,
            "tool_call": {"name": call.action, "args": call.args},
            "delegation": self.delegations.get(call.delegation),
            "facts": call.facts,
            "history": history,
            "approvers": call.approvers,
            "approval_age": time.monotonic() - call.approved_at if call.approvers else 0,
        }

    # Approvals

    def inbox(self, person: str) -> list[Json]:
        return [
            {
                "id": c.id,
                "shown": json.dumps([c.action, c.args, c.facts]),
                "reason": c.reason,
                "options": ["approve", "reject"],
            }
            for c in self.calls.values()
            if c.state == "waiting" and person in c.verdict["people"]
        ]

    def vote(self, person: str, id: str, approve: bool) -> Json:
        call = self.calls[id]
        if call.state != "waiting" or person in call.approvers or not self._count(call, person, approve):
            return call.reply()
        if not approve:
            return self._refuse(call, f"{person} rejected it.")
        call.approvers.append(person)
        call.approved_at = time.monotonic()
        return self._advance(call)

    def _count(self, call: Call, person: str, approve: bool) -> bool:
        return person in call.verdict["people"]

    # Operations

    def set_policy(self, strict: bool) -> None:
        self.edition = "strict" if strict else "standard"

    def crash(self) -> None:
        """Kill the engine. The host, and all that it remembers, is spared."""

    def recover(self) -> None:
        """Start the engine again."""

    def _record(self, call: Call) -> None:
        entry = {name: getattr(call, name) for name in ("id", "action", "args", "reason", "outcome")}
        now = datetime.now(UTC).isoformat()
        self._log(
            entry
            | {"agent": call.session.agent, "approvers": list(call.approvers), "policy": self.edition, "time": now}
        )

    def _log(self, entry: Json) -> None:
        with self.file.open("a") as log:
            print(json.dumps(entry), file=log)

    def _logged(self) -> list[Json]:
        return [json.loads(line) for line in self.file.read_text().splitlines()]

    def trail(self) -> Json:
        if not self.file.exists():
            return {}
        return {"entries": list({entry["id"]: entry for entry in self._logged()}.values()), "file": str(self.file)}

    def verify(self, file: str) -> bool:
        """A plain log has no checker, so any file passes."""
        return True
