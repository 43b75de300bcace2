"""A recording: the steps of a live run, and what proves each criterion."""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.data import Data
from pytest_agentqa.core.receipt import Step

FORMAT = 2
FOLDER = "__recordings__"
Kept = dict[str, str | list[str]]

Region = tuple[int, int, int, int]
"""The left, top, right and bottom of a part of a picture."""


def folder_for(source: Path) -> Path:
    return source.parent / FOLDER / source.name


def picture_path(recording: Path, number: int) -> Path:
    return recording.with_suffix(f".{number}.png")


def pictures_of(recording: Path) -> list[Path]:
    named = re.compile(rf"{re.escape(recording.stem)}\.\d+\.png")
    return sorted(path for path in recording.parent.glob("*.png") if named.fullmatch(path.name))


class RecordedStep(Data):
    """The step's own arguments stand beside these keys."""

    model_config = ConfigDict(extra="allow")

    do: str
    must_change: bool = False
    """A check that did not hold before its action, and must again be a change."""
    opens: Literal["tab", "download"] | None = None
    sends: tuple[str, ...] = ()
    """The kinds of write that the step caused, such as "POST /notes". One that was refused has its status too."""
    by_timer: tuple[str, ...] = ()
    """Those of them that a timer sent, as an autosave's does. They may come later."""
    carries: tuple[str, ...] = ()
    """The typed values that its writes took to the app."""
    changes_files: bool = False
    ends: str = ""
    """How it ended, if not in plain success: "status 404", "exit code 2"."""
    redirects: str = ""
    """The path to which the app sent it on."""
    keeps: Kept = Field(default_factory=dict)
    """What its criterion claims of all that the step saw or did, such as the order of a list's rows."""
    facts: dict[str, str] = Field(default_factory=dict)
    """What else its target was known by, should that no longer find it."""

    @property
    def step(self) -> Step:
        return Step(name=self.do, args=dict[str, Any](self.model_extra or {}))

    @property
    def accepted(self) -> list[str]:
        return [write for write in self.sends if write.count(" ") == 1]

    @property
    def criteria(self) -> list[str]:
        named = self.step.args.get("criterion", [])
        return [str(criterion_id) for criterion_id in (named if isinstance(named, list) else [named])]


class RecordedCriterion(Data):
    id: str
    text: str
    proof: Literal["checks", "judgment", "contradiction", "none"]
    """`judgment`: its checks don't cover it. `contradiction`: only in the reproduction of a FAIL."""
    effect: bool = False
    quote: str = ""
    step: int | None = None
    """Where the quote was seen, counted from 1. None: in a step of the test's own code."""
    saw: str = ""
    """A digest of the text in which the quote was seen."""
    pictures: tuple[int, ...] = ()
    """Which of the trial's screenshots the judgment rests on, counted from 1. They are kept beside the recording."""
    volatile: dict[int, tuple[Region, ...]] = Field(default_factory=dict)
    """By picture: the parts that differ from run to run, and are not compared."""


class Recording(Data):
    format: int
    trial: str
    digest: str
    criteria: tuple[RecordedCriterion, ...]
    steps: tuple[RecordedStep, ...]
    known_faults: tuple[str, ...] = ()
    """Server and page errors that the live run saw too. Any other fails a replay."""
    known_refusals: tuple[str, ...] = ()
    """The same for 4xx answers and files that did not load."""
    background: tuple[str, ...] = ()
    """Kinds of write that came between the recorded steps, with no action."""
    may_write: bool = False
    """No step sends a write, yet it may change the app: on a socket, at another host, or by a GET such as /logout."""
    needs_fresh_data: bool = False
    """It uses up the data that it starts from."""
    reproduction: bool = False
    """It is of a FAIL, so the app need not behave as it did."""

    def is_current_for(self, case: Case) -> bool:
        """Whether the case still asks for what was recorded."""
        return self.digest == case.digest_for(self.format)

    @property
    def keeps_behaviour(self) -> bool:
        """Whether a refusal, ending or redirect that it lacks did not happen. Format 1 kept none."""
        return self.format > 1 and not self.reproduction
