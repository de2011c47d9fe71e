"""The adapter for the Claude Agent SDK."""

import asyncio
import dataclasses
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from . import _execute, _json
from ._client import AsyncClient, Client, default
from ._errors import Error, Ungovernable, Waiting, for_model
from ._extras import extra
from ._identities import Identities, is_gateway
from ._views import Decision, Execution, Outcome

with extra("claude"):
    from claude_agent_sdk import ClaudeAgentOptions, HookMatcher
    from claude_agent_sdk.types import HookEvent

__all__ = ["govern"]

_MAIN = "(main)"
_HANDOFFS = ("Agent", "Task")
_NO_EFFECT = ("ToolSearch", "StructuredOutput")
_HOOK_TIMEOUT = 900


def govern(
    options: ClaudeAgentOptions, client: Client | None = None, *, agents: Mapping[str, Client] | None = None
) -> ClaudeAgentOptions:
    """Returns options under which every tool call, built in or not, is governed.

    agents has the client of each subagent that may be started, by name. An Ask defers
    the call and ends the run; resuming the session asks the Runtime again.
    """
    guard = _Guard(options, Identities({_MAIN: client or default(), **(agents or {})}))
    # Options that were governed before, such as those of the run that paused, would judge each call twice.
    hooks = {event: [m for m in matchers if not _is_ours(m)] for event, matchers in (options.hooks or {}).items()}
    ours: dict[HookEvent, Any] = {
        "PreToolUse": guard.before,
        "PostToolUse": guard.after,
        "PostToolUseFailure": guard.after,
    }
    for event, hook in ours.items():
        # By default a hook that fails or is late lets the call through.
        hooks.setdefault(event, []).append(HookMatcher(hooks=[hook], timeout=_HOOK_TIMEOUT, on_failure="block"))
    return dataclasses.replace(options, hooks=hooks)


def _is_ours(matcher: HookMatcher) -> bool:
    return any(isinstance(getattr(hook, "__self__", None), _Guard) for hook in matcher.hooks)


class _Guard:
    def __init__(self, options: ClaudeAgentOptions, identities: Identities) -> None:
        self._identities = identities
        self._servers = options.mcp_servers if isinstance(options.mcp_servers, dict) else {}
        self._resumed = bool(options.resume or options.continue_conversation)
        self._running: dict[str, tuple[Client, Decision, Execution]] = {}
        # Claude Code defers only a call that is alone in its turn. One that had company
        # is repeated under a new id, and must find the Ask that it has already raised.
        self._asks: dict[str, str] = {}
        self._looked_for: set[str] = set()

    def _action(self, tool: str) -> tuple[str, object]:
        """Returns a tool's name without its server's, as other frameworks have it, and that server's URL."""
        for name in sorted(self._servers, key=len, reverse=True):
            if tool.startswith(prefix := f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', name)}__"):
                return tool.removeprefix(prefix), self._servers[name].get("url")
        return tool, None

    async def before(self, event: dict[str, Any], *_: object) -> dict[str, Any]:
        tool, args, subagent = event["tool_name"], event["tool_input"], "agent_id" in event
        try:
            if tool in _HANDOFFS:
                self._identities.of(args.get("subagent_type") or "general-purpose")
                if args.get("isolation") == "remote":
                    raise Ungovernable("A remote subagent's calls would pass no hook. Start it here instead.")
            if tool in _HANDOFFS + _NO_EFFECT:
                return {}
            client = self._identities.of(event.get("agent_type", "") if subagent else _MAIN)
            action, url = self._action(tool)
            if is_gateway(client, url):
                if subagent:
                    raise Ungovernable("A subagent cannot use the main agent's connection to the Runtime.")
                return {}
            decision = await self._decide(AsyncClient(client), action, event)
            if decision.status == "pending" and not subagent:
                return _verdict("defer", str(Waiting(decision)))
            execution = await _execute.astart(client, decision)
        except Waiting as e:
            return _verdict("deny", f"{e} Repeat this exact call later.")
        except Error as e:
            return _verdict("deny", for_model(e))
        self._running[event["tool_use_id"]] = client, decision, execution
        return _verdict("allow", f"Permitted by decision {decision.id}.", updatedInput=_json.floats(decision.args))

    async def _decide(self, client: AsyncClient, action: str, event: dict[str, Any]) -> Decision:
        args, claims = event["tool_input"], {"session": event["session_id"]}
        call = _json.digest(client.sync.token, claims, action, sorted(args.items()))
        asked = self._asks.get(call)
        if not asked and self._resumed and call not in self._looked_for:
            asked = await _earlier_ask(client, action, args, claims)
        if asked:
            decision = await client.decision(asked)
        else:
            decision = await client.propose(action, args, claims=claims, idempotency_key=call + event["tool_use_id"])
        if self._resumed:
            self._looked_for.add(call)
        if decision.status == "pending":
            self._asks[call] = decision.id
        else:
            self._asks.pop(call, None)
        return decision

    async def after(self, event: dict[str, Any], *_: object) -> dict[str, Any]:
        if event["tool_use_id"] not in self._running:
            return {}
        client, decision, execution = self._running.pop(event["tool_use_id"])
        failed, mcp = "error" in event, event["tool_name"].startswith("mcp__")
        response = event["error"] if failed else event["tool_response"]
        outcome: Outcome = "unknown" if event.get("is_interrupt") else "failed" if failed else "succeeded"
        shape = _execute.Shape[Any](
            lambda r: (outcome, _mcp_value(r) if mcp else r),
            lambda _, seen: [{"type": "text", "text": _json.to_text(seen)}] if mcp else _json.floats(seen),
        )
        output: dict[str, Any] = {"hookEventName": event["hook_event_name"]}
        try:
            seen = await asyncio.to_thread(_execute.finish, client, execution, response, shape)
        except Error as e:
            # Not every tool's output can be replaced, so the run ends before a model reads it.
            if not failed:
                output["updatedToolOutput"] = str(e)
            return {"continue_": False, "stopReason": str(e), "hookSpecificOutput": output}
        if seen is not response and not failed:
            output["updatedToolOutput"] = seen
        if decision.edited:
            output["additionalContext"] = _execute.edit_note(decision)
        return {"hookSpecificOutput": output}


async def _earlier_ask(client: AsyncClient, action: str, args: Any, claims: dict[str, str]) -> str | None:
    """Finds the Ask that this session raised for a call before its process ended, unless it has run."""
    page = await client.request("GET", "/v1/decisions?" + urlencode({"action": action}))
    for body in page["items"]:
        signal = body["signal"]
        if body["decision"] == "ask" and signal.get("claims") == claims and signal["args"] == _json.plain(args):
            decision = await client.decision(body["id"])
            return None if decision.executions else decision.id
    return None


def _verdict(verdict: str, reason: str, **more: Any) -> dict[str, Any]:
    output = {"hookEventName": "PreToolUse", "permissionDecision": verdict, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": output | more}


def _mcp_value(response: Any) -> Any:
    match response:
        case [{"type": "text", "text": text}] | {"content": [{"type": "text", "text": text}]}:
            return _json.from_text(text)
    return _json.from_text(response)
