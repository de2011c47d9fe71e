"""Govern functions and agents with Runtime OS.

The adapters are runtimeos.openai_agents, runtimeos.claude, runtimeos.langgraph and runtimeos.autogen.
"""

from ._client import AsyncClient, Client
from ._decorator import governed
from ._errors import (
    AlreadyRun,
    Cancelled,
    Error,
    Expired,
    NotRun,
    Pending,
    Problem,
    Rejected,
    Stopped,
    Ungovernable,
    Unreachable,
    Unrecorded,
)
from ._views import Decision, Execution, Reason

__all__ = [
    "AlreadyRun",
    "AsyncClient",
    "Cancelled",
    "Client",
    "Decision",
    "Error",
    "Execution",
    "Expired",
    "NotRun",
    "Pending",
    "Problem",
    "Reason",
    "Rejected",
    "Stopped",
    "Ungovernable",
    "Unreachable",
    "Unrecorded",
    "governed",
]
