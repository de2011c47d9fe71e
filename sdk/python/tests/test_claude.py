"""What only the Claude Agent SDK can get wrong."""

import asyncio
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions
from conftest import Runtime
from desk import Step

from runtimeos.claude import govern


def verdicts(options: ClaudeAgentOptions, tool: str, **args: Any) -> list[str | None]:
    event = {"tool_name": tool, "tool_input": args, "session_id": "s", "tool_use_id": "t"}
    hooks: list[Any] = [hook for matcher in (options.hooks or {})["PreToolUse"] for hook in matcher.hooks]
    return [asyncio.run(h(event, None, None)).get("hookSpecificOutput", {}).get("permissionDecision") for h in hooks]


def test_a_remote_subagent_is_refused(step: Step) -> None:
    options = govern(ClaudeAgentOptions(), agents={"triage": step.clients["triage"]})
    assert verdicts(options, "Agent", subagent_type="triage") == [None]
    assert verdicts(options, "Agent", subagent_type="triage", isolation="remote") == ["deny"]


def test_options_that_are_governed_again_judge_once(rt: Runtime) -> None:
    assert verdicts(govern(govern(ClaudeAgentOptions())), "Read", file_path="a") == ["allow"]
