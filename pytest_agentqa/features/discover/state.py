"""What a discovery has learnt so far. It is saved at each step, so that the next one can go on from there."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field

from pytest_agentqa.core.case import Basis
from pytest_agentqa.core.data import Data
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.result import Result, Usage
from pytest_agentqa.features.clock.keys import ClockKeys
from pytest_agentqa.features.discover.surface import Surface
from pytest_agentqa.files import write_whole
from pytest_agentqa.reports.runs import read_stored

_FILE = Path(".agentqa", "discovery.json")


class PlannedTrial(ClockKeys):
    feature: str
    name: str
    criterion: str
    source: Basis
    quote: str = ""
    persona: str = ""
    others: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()


class PlannedFlow(Data):
    name: str
    task: str
    criterion: str


class Tried(Data):
    """A trial's live run."""

    result: Result
    digest: str
    run_folder: Path


class Finding(Data):
    """Why a trial is pending."""

    trial: str
    kind: Literal["bug", "question"]
    title: str
    criterion: str
    source: str
    quote: str = ""
    found: str = ""
    steps: tuple[str, ...] = ()
    reproduce: str = ""
    """The command that shows it with no model."""
    same_as: str = ""
    """A trial whose bug has the same cause."""


class State(BaseModel):
    format: Literal[1] = 1
    stage: Literal["surveying", "recording", "done"] = "done"
    about: str = ""
    surface: Surface = Field(default_factory=Surface)
    untouched: list[str] = Field(default_factory=list)
    """What no trial exercised when the last discovery ended."""
    notes: str = ""
    """The surveyor's, for the pilots."""
    planned: list[PlannedTrial] = Field(default_factory=list)
    flows: list[PlannedFlow] = Field(default_factory=list)
    """These two are not in files yet."""
    tried: dict[str, Tried] = Field(default_factory=dict)
    findings: dict[str, Finding] = Field(default_factory=dict)
    """These two are by item id."""
    usage: Usage = Field(default_factory=Usage)

    @classmethod
    def load(cls, root: Path) -> Self:
        try:
            return read_stored(root / _FILE, cls) if (root / _FILE).exists() else cls()
        except UsageError as error:
            raise UsageError(f"{error} Delete it; your trials and recordings are not in it.") from None

    def save(self, root: Path) -> None:
        write_whole(root / _FILE, self.model_dump_json(exclude_defaults=True))
