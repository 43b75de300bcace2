"""Input schemas: whether one is valid, how an input compares to it, and inputs made from it."""

import math
from collections.abc import Iterator
from typing import Any

import referencing
from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import validator_for
from referencing.exceptions import Unresolvable

from pytest_agentqa.core.data import Json

_DEEPEST = 8
_LONGEST_MADE = 1000
_FORMATS = {
    "date": "2030-01-15",
    "date-time": "2030-01-15T12:00:00Z",
    "time": "12:00:00Z",
    "email": "test@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
# Values that not even a lenient parser turns into the declared type.
_WRONG_VALUES = ("not of this type", {"not": "of this type"})


def flaw_in(schema: Any) -> str:
    """A tool that takes nothing may have no schema."""
    if schema is None:
        return ""
    if not isinstance(schema, dict) or schema.get("type") != "object":
        return 'its "type" must be "object"'
    if not isinstance(schema.get("$schema", ""), str):
        return 'its "$schema" must be a string'
    try:
        _dialect(schema).check_schema(schema)
    except SchemaError as error:
        return _in_words(error)
    except RecursionError:
        return "it is nested too deeply"
    return ""


def mismatches(schema: Any, value: Any) -> list[str]:
    """For a schema with no flaw."""
    # With a registry of its own, jsonschema does not fetch the address in a $ref.
    validator = _dialect(schema or {})(schema or {}, registry=referencing.Registry())
    try:
        return sorted(map(_in_words, validator.iter_errors(value)))
    except Unresolvable as error:
        return [f"the schema refers to {error.ref}, which is not in it"]
    except RecursionError:
        return ["the schema refers to itself without end"]


def comparison(schema: Any, value: Any) -> str:
    if flaw := flaw_in(schema):
        return f"its schema is invalid: {flaw}"
    found = mismatches(schema, value)
    return f"the input breaks its schema: {'; '.join(found[:3])}" if found else "the input fits its schema"


def example_for(schema: Any) -> Json:
    """The least input that is likely to fit."""
    example = _example(schema, schema, 0) if schema else {}
    return example if isinstance(example, dict) else {}


def bad_inputs(schema: Any, valid: Json) -> Iterator[tuple[str, Json]]:
    """`valid`, broken in one way at a time, with the words for that way."""
    known = set(mismatches(schema, valid))
    for name in (schema or {}).get("required", ()):
        yield f'without "{name}"', {key: value for key, value in valid.items() if key != name}
    for name in (schema or {}).get("properties", ()):
        for wrong in _WRONG_VALUES:
            if _is_mistyped(schema, valid | {name: wrong}, known, wrong):
                yield f'with a mistyped "{name}"', valid | {name: wrong}
                break


def _is_mistyped(schema: Json, value: Json, known: set[str], wrong: Any) -> bool:
    signs = ("is not of type", "is not one of", "is not valid under any")
    return any(f"{wrong!r} {sign}" in problem for problem in set(mismatches(schema, value)) - known for sign in signs)


def _dialect(schema: Json) -> Any:
    return validator_for(schema, default=Draft202012Validator)


def _in_words(error: Any) -> str:
    place = ".".join(map(str, error.absolute_path))
    return f"{place}: {error.message}" if place else str(error.message)


def _example(schema: Any, root: Json, depth: int) -> Any:
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return "test"
    given = [*schema.get("examples", ()), *(schema[key] for key in ("const", "default") if key in schema)]
    if given := given + list(schema.get("enum", ())):
        return given[0]
    if inner := _inner_schema(schema, root):
        return _example(inner, root, depth + 1)
    kinds = schema.get("type", "string")
    match kinds[0] if isinstance(kinds, list) else kinds:
        case "object":
            properties = schema.get("properties", {})
            return {name: _example(properties.get(name), root, depth + 1) for name in schema.get("required", ())}
        case "array":
            count = min(schema.get("minItems", 1), schema.get("maxItems", _DEEPEST), _DEEPEST)
            return [_example(schema.get("items"), root, depth + 1)] * int(count)
        case "integer" | "number":
            return _number(schema)
        case "boolean":
            return False
        case "null":
            return None
    shortest = int(min(schema.get("minLength", 0), _LONGEST_MADE))
    text = _FORMATS.get(schema.get("format", ""), "test").ljust(shortest, "x")
    return text[: int(schema.get("maxLength", _LONGEST_MADE))]


def _inner_schema(schema: Json, root: Json) -> Any:
    if str(schema.get("$ref")).startswith("#/"):
        found: Any = root
        for part in schema["$ref"].split("/")[1:]:
            found = found.get(part) if isinstance(found, dict) else None
        return found
    choices = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
    return choices[0] if choices and schema.get("type") != "object" else None


def _number(schema: Json) -> float:
    """1 if it will do, else the nearest whole number that does, else the middle of the range."""
    least, above = schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf)
    most, below = schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf)
    candidates = (1, least, above + 1, most, below - 1)
    fitting = (value for value in candidates if least <= value <= most and above < value < below)
    number: float = next(fitting, (max(least, above) + min(most, below)) / 2)
    return number
