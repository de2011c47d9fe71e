import importlib
import re
import sys

import pytest

from runtimeos import Client, Error


@pytest.mark.parametrize(
    ("adapter", "module", "extra"),
    [
        ("openai_agents", "agents", "openai-agents"),
        ("claude", "claude_agent_sdk", "claude"),
        ("langgraph", "langchain.agents.middleware", "langgraph"),
        ("autogen", "autogen_core", "autogen"),
    ],
)
def test_a_missing_framework_names_its_extra(
    monkeypatch: pytest.MonkeyPatch, adapter: str, module: str, extra: str
) -> None:
    importlib.import_module(f"runtimeos.{adapter}")
    monkeypatch.delitem(sys.modules, f"runtimeos.{adapter}")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ModuleNotFoundError, match=re.escape(f"[{extra}]")):
        importlib.import_module(f"runtimeos.{adapter}")


def test_an_address_is_not_sent_as_a_token() -> None:
    with pytest.raises(Error, match="url="):
        Client("https://runtime.example.com")
