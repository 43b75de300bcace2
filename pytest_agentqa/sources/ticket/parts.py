"""What the readers find in a ticket, whatever its convention."""

from dataclasses import dataclass, field
from typing import Literal

from pytest_agentqa.core.case import Example
from pytest_agentqa.core.data import Json

Role = Literal["criteria", "ready", "done"]


@dataclass
class Entry:
    """A criterion, or a line of the Definition of Ready or of Done."""

    text: str
    line: int
    id: str = ""
    """The ticket's own."""
    naming: str = ""
    """The words to name it by, when they are not those of its text."""
    example: str = ""
    """The values that tell one row of a Scenario Outline from the others."""
    row: Example | None = None
    number: str = ""
    """In a numbered list."""
    role: Role = "criteria"
    groups: tuple[str, ...] = ()
    """The headings above it, outermost first."""
    under: tuple[str, ...] = ()
    """Those of them inside the section of criteria, and a Gherkin Rule, which may say whom or what it is about."""
    about: tuple[str, ...] = ()
    """The headings further out, and a Gherkin Feature, which may say so too."""
    story: str = ""
    background: str = ""
    """Gherkin's steps that come before each scenario, or the item with the line that leads in to its list."""
    ticked: bool = False
    pending: str = ""
    judged: Json = field(default_factory=dict)
    """Its evaluator and options, where the front matter gives them."""


@dataclass
class Ticket:
    entries: list[Entry] = field(default_factory=list)
    title: str = ""
    status: str = ""
    keys: Json = field(default_factory=dict)
    """Those under `agentqa:` in the front matter."""
