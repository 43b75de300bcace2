"""A dataset's entry, the app that runs it, and what an evaluator of its output gets and gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Self, TypeVar

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.text import as_json

ArgumentsT = TypeVar("ArgumentsT")

OWN_EVALUATOR = "python"
"""Runs an evaluator that a dataset names as file.py:name."""


class Runnable(Generic[ArgumentsT]):
    """An app, as a dataset runs it. One instance serves all of a dataset's entries, several at a time."""

    @classmethod
    def create(cls) -> Self:
        return cls()

    async def setup(self) -> None:
        """Before the dataset's first entry."""

    async def run(self, args: ArgumentsT) -> Any:
        """What this returns is the output, unless the app marks one with wrap()."""
        raise NotImplementedError

    async def teardown(self) -> None:
        """After its last."""


class NamedData(NamedTuple):
    name: str
    value: Any


@dataclass(frozen=True)
class Entry:
    """One entry of a dataset. Its Case holds it as `data["entry"]`."""

    dataset: str
    runnable: str
    description: str
    input_data: Json
    inputs: Json
    expectation: Any
    metadata: Json


@dataclass(frozen=True)
class Evaluable:
    """What a scorer is given: an entry, and what the app made of it."""

    eval_input: list[NamedData]
    """The arguments, named "input_data", and then the entry's inputs."""
    eval_output: list[NamedData]
    expectation: Any = None
    eval_metadata: Json = field(default_factory=dict)
    description: str = ""

    @property
    def input(self) -> Any:
        return collapse(self.eval_input)

    @property
    def output(self) -> Any:
        return collapse(self.eval_output)


@dataclass(frozen=True)
class Evaluation:
    score: float | None
    """From 0 to 1, or None for "unsure", which is not a pass."""
    reasoning: str = ""
    details: Json = field(default_factory=dict)


def collapse(items: Sequence[NamedData]) -> Any:
    """One name gives its value, and several an object. A name that comes again gives a list."""
    by_name: dict[str, list[Any]] = {}
    for name, value in items:
        by_name.setdefault(name, []).append(value)
    values = {name: found[0] if len(found) == 1 else found for name, found in by_name.items()}
    return next(iter(values.values())) if len(values) == 1 else values


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value)
