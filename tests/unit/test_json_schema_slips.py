"""A schema or an expectation that asks for less than it seems to is refused."""

import asyncio
import math

import pytest
from pydantic import BaseModel

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.json_schema import misspelt_keyword
from pytest_agentqa.evals.app import plain
from pytest_agentqa.evals.scorers.judging import BUILT_IN
from pytest_agentqa.evals.types import Evaluable, NamedData


class Reading(BaseModel):
    a: float


def score(name, output, expectation=None, **options):
    evaluable = Evaluable([NamedData("input_data", {})], [NamedData("output", plain(output))], expectation)
    return asyncio.run(BUILT_IN[name].read(options).score(evaluable, None)).score


@pytest.mark.parametrize(
    ("schema", "told"),
    [
        ({"requird": ["id"]}, 'Did you mean "required"?'),
        ({"properties": {"a": {"items": {"anyOf": [{"minlength": 1}]}}}}, 'anyOf/0. Did you mean "minLength"?'),
        ({"$defs": {"a": {"additional_properties": False}}}, '"additionalProperties"?'),
        ({"$ref": "#/components/a", "components": {"a": {"tpye": "object"}}}, '"type"?'),
        ({"type": "object", "price": {"type": "number"}}, '"price"'),
        ({"dependencies": {"a": ["b"]}}, "not in this draft"),
        ({"format": "datetime"}, '"date-time"?'),
    ],
)
def test_a_slip_is_named(schema, told):
    assert told in misspelt_keyword(schema)


@pytest.mark.parametrize(
    "schema",
    [
        True,
        {"properties": {"requird": {"const": {"tpye": 1}, "default": {"a": 1}, "x-unit": {"b": 1}}}, "title": "T"},
        {"if": {"required": ["a"]}, "then": False, "contains": {}, "minContains": 2, "format": "int64"},
        {"$schema": "http://json-schema.org/draft-07/schema#", "dependencies": {"a": ["b"]}, "definitions": {}},
        {"$ref": "#/components/a", "components": {"a": {"items": {"$ref": "#/components/a"}, "nullable": True}}},
    ],
)
def test_names_values_and_annotations_are_no_slips(schema):
    assert misspelt_keyword(schema) == ""


@pytest.mark.parametrize(
    "output",
    [{"a": [math.nan]}, Reading(a=math.nan), [-math.inf], '{"a": NaN}', "[Infinity]"],
)
def test_nan_is_no_json(output):
    assert score("ValidJSON", output) == 0


def test_nan_equals_no_other_value():
    assert [score("ExactMatch", {"a": math.nan}, {"a": other}) for other in (None, "NaN", 0)] == [0, 0, 0]


@pytest.mark.parametrize(
    ("name", "expectation", "options"),
    [
        ("ValidJSON", None, {"schema": {"requird": ["a"]}}),
        ("Factuality", " ", {}),
        ("AnswerCorrectness", [], {}),
        ("ClosedQA", None, {"criteria": ""}),
    ],
)
def test_what_any_output_would_meet_is_an_error(name, expectation, options):
    with pytest.raises(UsageError):
        score(name, {"b": 1}, expectation, **options)
