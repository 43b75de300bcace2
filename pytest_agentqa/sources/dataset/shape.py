"""What a dataset file holds. pixie-qa's older shapes are brought to the current one."""

import difflib
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from pytest_agentqa.core.case import Text, Texts
from pytest_agentqa.core.data import Json, explain
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.files import once_each, read_json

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


@lru_cache(maxsize=1024)
def _meant(key: str, shape: type[BaseModel]) -> str:
    alike = [each for each in shape.model_fields if each[0] == key[:1].lower() and key not in shape.model_fields]
    close = difflib.get_close_matches(key.lower(), alike, 1, 0.8) or [_OTHER_TOOLS_KEYS.get(key, "")]
    return close[0] if close[0] in shape.model_fields else ""


class Named(BaseModel):
    """An evaluator. Its other keys are its options."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    name: Text
    threshold: float | None = Field(default=None, gt=0, le=1, strict=True)
    advisory: bool = False


def _as_objects(given: Any) -> Any:
    listed = [] if given is None else [given] if isinstance(given, str | dict) else given
    return [{"name": each} if isinstance(each, str) else each for each in listed] if isinstance(listed, list) else given


def _by_name(given: Any) -> Any:
    if not isinstance(given, list):
        return {} if given is None else given
    if not all(isinstance(each, dict) and "name" in each and each.keys() & {"value", "data"} for each in given):
        raise ValueError('each needs a "name" and a "value"')
    inputs = [each for each in given if each.get("purpose", "input") == "input"]
    return once_each((str(each["name"]), each.get("value", each.get("data"))) for each in inputs)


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
        raise UsageError("the dataset has no entries, and so would prove nothing.")
    return dataset
