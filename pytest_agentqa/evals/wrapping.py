"""wrap(): the one name that an app imports. It runs in production too, so only the standard library is used."""

import sys
from typing import Literal, TypeVar

T = TypeVar("T")
Purpose = Literal["input", "output", "state"]

# Under pytest an app may wrap its functions as it is imported, long before an entry runs.
_armed = "_pytest" in sys.modules


def arm() -> None:
    global _armed
    _armed = True


def wrap(data: T, *, purpose: Purpose, name: str, description: str | None = None) -> T:
    """Mark a boundary of the app: a value, or a function whose result is meant. In production this returns `data`.

    In a dataset's entry, an "input" is replaced by the entry's value (a function is then never called),
    an "output" is scored, and "state" is kept for debugging.
    """
    if not _armed:
        return data
    from pytest_agentqa.evals.capture import Boundary

    wrapped: T = Boundary(purpose, name, description).around(data)
    return wrapped
