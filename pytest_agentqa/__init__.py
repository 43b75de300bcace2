"""Agent-driven behavioural QA for pytest.

Public names load on first use, so that importing this package costs a project nothing.
PYTEST_DONT_REWRITE: an app may import it before pytest starts.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_agentqa.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # `from pytest_agentqa import files` asks here before it looks for the module.
    if name == "wrap":
        return import_module("pytest_agentqa.evals.wrapping").wrap
    if name[0].isupper() or name in ("step", "check_output") or name.startswith("create_"):
        return getattr(import_module("pytest_agentqa.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
