"""Govern functions and agents with Runtime OS.

The adapters are runtimeos.openai_agents, runtimeos.claude, runtimeos.langgraph and runtimeos.autogen.
"""

from ._client import AsyncClient, Client
from ._decorator import governed
from ._errors import (
    Cancelled,
    Error,
    Expired,
    NotRun,
    Problem,
    Rejected,
    Stopped,
    Ungovernable,
    UnknownOutcome,
    Unreachable,
    Unreported,
    Used,
    Waiting,
)
from ._views import Decision, Execution, Reason

__all__ = [
    "AsyncClient",
    "Cancelled",
    "Client",
    "Decision",
    "Error",
    "Execution",
    "Expired",
    "NotRun",
    "Problem",
    "Reason",
    "Rejected",
    "Stopped",
    "Ungovernable",
    "UnknownOutcome",
    "Unreachable",
    "Unreported",
    "Used",
    "Waiting",
    "governed",
]
