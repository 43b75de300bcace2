"""Checks against a JSON Schema. Nothing is fetched for a $ref."""

from collections.abc import Callable
from itertools import islice

from jsonschema import Draft202012Validator, SchemaError, validators
from jsonschema.protocols import Validator
from referencing import Registry
from referencing.exceptions import Unresolvable

from pytest_agentqa.checks.output import NOT_JSON, Output
from pytest_agentqa.checks.proof import Finding
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.json_schema import misspelt_keyword, unchecked_format
from pytest_agentqa.core.text import clip


def against(schema: Json, output: Output, redact: Callable[[str], str], *, own: bool = True) -> Finding:
    """`own`: it was written for this check. An OpenAPI document's schemas have keywords of their own."""
    validator = _validator(schema, own=own)
    if output.json is NOT_JSON:
        return Finding(False, f"it is not JSON: {output.shown(redact, 400) or '(nothing)'}")
    try:
        errors = list(islice(validator.iter_errors(output.json), 3))
        demands_nothing = validator.is_valid({}) and validator.is_valid([]) and validator.is_valid(None)
    except Unresolvable as error:
        raise ToolError(f"The schema refers to {clip(str(error.ref), 80)}, which is not in it.") from None
    except RecursionError:
        raise ToolError("The schema refers to itself without end.") from None
    problems = "; ".join(f"{error.json_path}: {clip(redact(error.message), 180)}" for error in errors)
    return Finding(not errors, problems or "it fits the schema", absence=demands_nothing, acknowledgement=True)


def _validator(schema: Json, *, own: bool) -> Validator:
    kind = validators.validator_for(schema, default=Draft202012Validator)
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        raise ToolError(f"This is no JSON Schema: {error.json_path}: {clip(error.message, 200)}") from None
    if problem := misspelt_keyword(schema) or unchecked_format(schema) if own else "":
        raise ToolError(problem)
    validator: Validator = kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)
    return validator
