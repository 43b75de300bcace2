"""The source of datasets, which are JSON files of entries for an LLM app. pixie-qa's older shapes are read too.

An entry becomes a Case whose script runs the app, with one criterion for each evaluator or question.
"""

import difflib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from pytest_agentqa.core.case import Case, Criterion, Scenario, Text, Texts
from pytest_agentqa.core.data import Json, explain
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.extensions import Source
from pytest_agentqa.core.receipt import Step
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import clip, printable
from pytest_agentqa.evals.figure import FIGURE
from pytest_agentqa.evals.types import OWN_EVALUATOR, Entry, as_text
from pytest_agentqa.files import matching, once_each, read_json

MAX_BYTES = 50_000_000
_SUFFIX = ".dataset.json"
_FOLDERS = ("datasets", "evals")
_INHERIT = "..."
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?:")
_UNFIT_FOR_AN_ID = str.maketrans("[]", "()")
_OTHER_TOOLS_KEYS = {
    "input": "input_data",
    "inputs": "input_data",
    "expected": "expectation",
    "expected_output": "expectation",
}
_ASKED_IN_METADATA = ("criteria", "questions")
_BELONGS_IN = {"threshold": "an evaluator's options"} | dict.fromkeys(_ASKED_IN_METADATA, "an entry's eval_metadata")
"""Passed over, each of these would let an entry pass on less than was asked."""
_NOTHING_IS_EMPTY = BeforeValidator(lambda value: {} if value is None else value)


class _Lenient(BaseModel):
    """Keys of the user's own, such as "id", are passed over. One that looks like a slip for one of ours is not."""

    model_config = ConfigDict(defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _read(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("this must be an object, in braces")
        given = cls._current(given)
        for key in given:
            if key in _BELONGS_IN:
                raise ValueError(f'"{key}" belongs in {_BELONGS_IN[key]}')
            if meant := _meant(key, cls):
                raise ValueError(f'unknown key "{key}". Did you mean "{meant}"?')
        return given

    @classmethod
    def _current(cls, given: Json) -> Json:
        return given


def _meant(key: str, shape: type[BaseModel]) -> str:
    alike = [field for field in shape.model_fields if field[0] == key[:1].lower() and key not in shape.model_fields]
    close = difflib.get_close_matches(key.lower(), alike, 1, 0.8) or [_OTHER_TOOLS_KEYS.get(key, "")]
    return close[0] if close[0] in shape.model_fields else ""


class Named(BaseModel):
    """An evaluator. Its other keys are its options."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    name: Text
    threshold: float | None = Field(default=None, gt=0, le=1, strict=True)
    advisory: bool = False


def _as_objects(given: Any) -> Any:
    if given is None:
        return []
    listed = [given] if isinstance(given, str | dict) else given
    if not isinstance(listed, list):
        return given
    return [{"name": evaluator} if isinstance(evaluator, str) else evaluator for evaluator in listed]


def _by_name(given: Any) -> Any:
    if not isinstance(given, list):
        return {} if given is None else given
    if not all(isinstance(item, dict) and "name" in item and item.keys() & {"value", "data"} for item in given):
        raise ValueError('each needs a "name" and a "value"')
    inputs = [item for item in given if item.get("purpose", "input") == "input"]
    return once_each((str(item["name"]), item.get("value", item.get("data"))) for item in inputs)


Evaluators = Annotated[list[Named], BeforeValidator(_as_objects, json_schema_input_type=list[str | Named] | None)]


class WrittenEntry(_Lenient):
    description: Text
    input_data: Annotated[Json, _NOTHING_IS_EMPTY] = {}
    eval_input: Annotated[Json, BeforeValidator(_by_name, json_schema_input_type=list[Json] | Json)] = {}
    expectation: Any = None
    eval_metadata: Annotated[Json, _NOTHING_IS_EMPTY] = {}
    evaluators: Evaluators = []
    marks: Texts = ()

    @classmethod
    def _current(cls, given: Json) -> Json:
        if not isinstance(nested := given.get("test_case", {}), dict):
            raise ValueError('"test_case" must be an object')
        pairs = (*given.items(), *nested.items())
        current = once_each(("input_data" if key == "entry_kwargs" else key, value) for key, value in pairs)
        if isinstance(own := current.get("metadata"), dict) and own.keys() & _ASKED_IN_METADATA:
            raise ValueError('unknown key "metadata". Did you mean "eval_metadata"?')
        return current


class Dataset(_Lenient):
    version: Literal[1] = 1
    name: str | None = None
    runnable: Text
    evaluators: Evaluators = []
    entries: list[WrittenEntry]


def read_dataset(path: Path, limit: int) -> Dataset:
    document = read_json(path, limit)
    if not isinstance(document, dict) or not document.keys() & {"runnable", "entries"}:
        raise UsageError('this is not a dataset, which is a JSON object with "runnable" and "entries".')
    try:
        dataset = Dataset.model_validate(document)
    except ValidationError as error:
        raise UsageError(explain(error, Dataset).replace("?.", "?")[:1000]) from None
    if not dataset.entries:
        raise UsageError('the dataset has no entries, and so would prove nothing. Add one under "entries".')
    return dataset


def cases_of(dataset: Dataset, path: Path) -> list[Case]:
    _check_reference(dataset.runnable)
    if any(named.name == _INHERIT for named in dataset.evaluators):
        raise UsageError(f'"{_INHERIT}" means the dataset\'s evaluators, so only an entry can list it. Remove it.')
    names = _UniqueNames()
    cases = []
    for number, written in enumerate(dataset.entries, 1):
        name = names.take(_item_name(written.description))
        entry = _entry(written, dataset, path)
        try:
            criteria = tuple(_criteria(_inherited(written, dataset), entry))
        except UsageError as error:
            raise UsageError(f'entry {number}, "{name}": {error}') from None
        run = Step(name="runnable.run", args={"criterion": [criterion.id for criterion in criteria]})
        scenario = Scenario(name=name, marks=written.marks)
        cases.append(
            Case(name=name, path=path, scenario=scenario, criteria=criteria, script=(run,), data={"entry": entry})
        )
    return cases


def _item_name(description: str) -> str:
    return printable(" ".join(re.sub(":+", ":", description).split()))[:200].translate(_UNFIT_FOR_AN_ID).strip()


def _entry(written: WrittenEntry, dataset: Dataset, path: Path) -> Entry:
    unset = written.expectation in (None, "UNSET")
    return Entry(
        dataset=dataset.name or path.stem.removesuffix(".dataset"),
        runnable=dataset.runnable,
        description=written.description,
        input_data=written.input_data,
        inputs=written.eval_input,
        expectation=written.eval_metadata.get("expected") if unset else written.expectation,
        metadata=written.eval_metadata,
    )


def _inherited(written: WrittenEntry, dataset: Dataset) -> list[Named]:
    spliced: list[Named] = []
    for evaluator in written.evaluators:
        spliced += dataset.evaluators if evaluator.name == _INHERIT else [evaluator]
    if not (named := spliced or dataset.evaluators):
        raise UsageError('it has no evaluator. Name one under "evaluators", in the entry or in the dataset.')
    return named


def _criteria(evaluators: list[Named], entry: Entry) -> Iterator[Criterion]:
    ids = _UniqueNames()
    for named in evaluators:
        options: Json = (named.model_extra or {}) | ({"threshold": named.threshold} if named.threshold else {})
        evaluator, short = named.name, named.name.rpartition(":")[2]
        if ":" in named.name:
            _check_reference(named.name)
            evaluator, options = OWN_EVALUATOR, options | {"reference": named.name}
        expected = "" if entry.expectation is None else f": {clip(as_text(entry.expectation), 300)}"
        for text in _questions(options, entry) if evaluator == FIGURE else [short + expected]:
            yield Criterion(
                id=ids.take(short),
                text=printable(text),
                source="dataset",
                advisory=named.advisory,
                evaluator=evaluator,
                options=options,
            )


def _questions(options: Json, entry: Entry) -> list[str]:
    given = options.pop("questions", None) or entry.metadata.get("questions")
    questions = [given] if isinstance(given, str) else given
    if not (questions and isinstance(questions, list) and all(isinstance(question, str) for question in questions)):
        raise UsageError('"figure" needs "questions", a list of texts, among its options or in eval_metadata.')
    return questions


def _check_reference(reference: str) -> None:
    if _SCRIPT.search(reference):
        raise UsageError(
            f'"{reference}" names TypeScript or JavaScript, and only Python can be run. '
            "Name a Python function, which may call that app over HTTP or as a program."
        )
    if not all(reference.rpartition(":")):
        raise UsageError(f'"{reference}" does not name a file and a function. Write it as path/file.py:name.')


class _UniqueNames:
    """Numbers a name that comes again."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}

    def take(self, name: str) -> str:
        count = self._counts[name.lower()] = self._counts.get(name.lower(), 0) + 1
        return name if count == 1 else self.take(f"{name} ({count})")


class Datasets(Source):
    def files(self, root: Path, settings: Settings) -> Iterable[Path]:
        globs = (f"*{_SUFFIX}", *settings.datasets)
        return dict.fromkeys(path for glob in globs for path in matching(root, glob, [".json"]))

    def claims(self, path: Path, named: bool) -> bool:
        if path.suffix != ".json":
            return False
        if named or path.name.endswith(_SUFFIX):
            return True
        if path.parent.name not in _FOLDERS:
            return False
        with path.open("rb") as file:
            return b'"runnable"' in file.read(MAX_BYTES)

    def load(self, path: Path, settings: Settings, named: bool) -> list[Case]:

        return cases_of(read_dataset(path, MAX_BYTES), path)


def pytest_agentqa_sources() -> list[Source]:
    return [Datasets()]
