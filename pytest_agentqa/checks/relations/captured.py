"""What a capture took, kept for the relations that name it."""

import re
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass

from pytest_agentqa.core.errors import ToolError

MOST_VALUES = 1000
_RESERVED = ("unique", "url", "today", "workspace")

Taken = str | list[str] | None
"""One value or a list of them, as written. None: it was not there."""


@dataclass(frozen=True)
class Captured:
    taken: str | list[str]
    actions: int
    """How many actions the trial had taken."""
    source: Hashable
    """Equal for two captures of the same thing."""
    earlier: Callable[[], Sequence[Taken]] = tuple
    """What the same capture would have taken before the latest action, and before the latest write."""
    locale: str = "en-US"
    first_look: bool = False
    own_effect: bool = False
    """With nothing earlier to compare it with, it counts as its step's effect."""
    own_input: bool = False
    """It is what the tester typed or sent, and so as good as a constant."""
    again: Callable[[], Awaitable[object]] | None = None
    """Takes it afresh, if its page may still be changing."""

    def __post_init__(self) -> None:
        if isinstance(self.taken, list) and len(self.taken) > MOST_VALUES:
            raise ToolError(f"That is {len(self.taken):,} values, and a capture keeps {MOST_VALUES:,}. Narrow it.")


def require_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z_]\w*", name) or name in _RESERVED:
        raise ToolError(f"The name must be one word, and none of: {', '.join(_RESERVED)}.")
