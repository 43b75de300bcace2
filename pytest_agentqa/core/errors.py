"""Errors, sorted by who must act. Anything else is a bug of ours and keeps its traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, Literal


class AgentQAError(Exception):
    """An error whose message says all that its reader needs."""


class UsageError(AgentQAError):
    """A file or setting is wrong, and the user must fix it."""


class HarnessError(AgentQAError):
    """The trial could not run, which says nothing about the product."""


class NoApp(HarnessError):
    """No address of an app is known."""


class StepFailed(AssertionError):
    """A test's own step could not be done, or its check did not hold."""


class ToolError(AgentQAError):
    """A step could not be done. It becomes a receipt, so that the pilot can try another way."""

    status: ClassVar[Literal["refused", "missing", "blocked"]] = "refused"


class Missing(ToolError):
    """The step's target is not there: the one kind of break that healing may repair."""

    status = "missing"


class Blocked(ToolError):
    """A guard is in the way. The message names the setting that would allow the step."""

    status = "blocked"


class HeldBack(Blocked):
    """An audit keeps this write from the app. A tool that can should answer as if it had succeeded."""


@contextmanager
def exit_as_error() -> Iterator[None]:
    """sys.exit() in a task would stop the engine's loop, and with it every later trial."""
    try:
        yield
    except SystemExit as error:
        raise HarnessError(f"A toolset or an evaluator called sys.exit({error.code!r}).") from None
