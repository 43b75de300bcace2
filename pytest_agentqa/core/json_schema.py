"""Finds what a validator would pass over in a JSON Schema, so that the schema asks for less than it seems to."""

import difflib
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from pytest_agentqa.core.data import Json

_HOLD_SCHEMAS = {
    *("additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "contentSchema", "else", "if", "items"),
    *("not", "oneOf", "prefixItems", "propertyNames", "then", "unevaluatedItems", "unevaluatedProperties"),
}
_HOLD_NAMED_SCHEMAS = {"$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"}
_ANNOTATIONS = {
    *("$anchor", "$comment", "$defs", "$dynamicAnchor", "$id", "$recursiveAnchor", "$schema", "$vocabulary", "id"),
    *("contentEncoding", "contentMediaType", "contentSchema", "default", "definitions", "deprecated", "description"),
    *("examples", "readOnly", "title", "writeOnly"),
    # Those of OpenAPI, editors and form builders.
    *("discriminator", "example", "externalDocs", "nullable", "xml"),
    *("enumDescriptions", "enumNames", "errorMessage", "markdownDescription", "propertyOrdering"),
}
# The validator reads each of these as a part of another keyword.
_READ_WITH = {
    "if": ("then", "else"),
    "minimum": ("exclusiveMinimum",),
    "maximum": ("exclusiveMaximum",),
    "dependentRequired": ("minContains", "maxContains"),  # They came in the same draft.
}
_FORMATS = (
    *("date", "date-time", "duration", "email", "hostname", "idn-email", "idn-hostname", "ipv4", "ipv6", "iri"),
    *("iri-reference", "json-pointer", "regex", "relative-json-pointer", "time", "uri", "uri-reference"),
    *("uri-template", "uuid"),
)
_SLIPS_FOR_FORMATS = {"url": "uri", "guid": "uuid"}
_OWN_FORMATS = ("date-time-local", "time-local", "time-delta", "uuid1", "uuid3", "uuid4", "uuid5", "name-email")


def misspelt_keyword(schema: Any) -> str:
    """A sentence about the first keyword or format that no validator would apply, or "" if there is none."""
    from jsonschema import Draft7Validator, Draft202012Validator, validators

    declares_draft = isinstance(schema, dict) and isinstance(schema.get("$schema"), str)
    draft = validators.validator_for(schema, default=Draft202012Validator) if declares_draft else Draft202012Validator
    known = _keywords_of(draft) | _ANNOTATIONS
    of_other_drafts = _keywords_of(Draft7Validator) | _keywords_of(Draft202012Validator)
    parts = dict(_parts(schema))
    for path, part in parts.items():
        for key in map(str, part):
            if key in known or key.lower().startswith("x-"):
                continue
            if key in of_other_drafts:
                return f'The keyword "{key}" at {path} is not in this draft of JSON Schema. Set "$schema" to its draft.'
            if not any(f"{other}/".startswith(f"{path}/{key}/") for other in parts):  # No $ref leads into it.
                return f'The schema has the unknown keyword "{key}" at {path}. {_advice(key, known)}'
        if meant := _format_meant(part.get("format")):
            return f'The schema has the unknown format "{part["format"]}" at {path}. Did you mean "{meant}"?'
    return ""


def unchecked_format(schema: Any) -> str:
    """A sentence about the first standard format that the installed packages can't check, or "" if there is none."""
    from jsonschema import Draft202012Validator

    for path, part in _parts(schema):
        if (name := part.get("format")) in _FORMATS and name not in Draft202012Validator.FORMAT_CHECKER.checkers:
            return f'The format "{name}" at {path} can be checked only after: pip install "jsonschema[format-nongpl]"'
    return ""


def _keywords_of(draft: Any) -> set[str]:
    return {*draft.VALIDATORS, *(key for main, keys in _READ_WITH.items() if main in draft.VALIDATORS for key in keys)}


def _advice(key: str, known: set[str]) -> str:
    by_lower_case = {keyword.lower(): keyword for keyword in known}
    if close := difflib.get_close_matches(key.lower(), by_lower_case, n=1):
        return f'Did you mean "{by_lower_case[close[0]]}"?'
    return 'A field belongs under "properties", and a keyword of your own starts with "x-".'


def _format_meant(name: Any) -> str:
    """Formats of one's own, such as "int64", are allowed."""
    if not isinstance(name, str) or name in _FORMATS or name in _OWN_FORMATS:
        return ""
    close = difflib.get_close_matches(name.lower(), _FORMATS, n=1, cutoff=0.8)
    return close[0] if close else _SLIPS_FOR_FORMATS.get(name.lower(), "")


def _parts(root: Any) -> Iterator[tuple[str, Json]]:
    """The schema and each schema in it, by its pointer. A $ref may lead to one under any key."""
    waiting, seen = [("#", root)], set()
    while waiting:
        path, part = waiting.pop(0)
        if isinstance(part, list | tuple):
            waiting += [(f"{path}/{at}", inner) for at, inner in enumerate(part)]
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        yield path, part
        for key, value in part.items():
            if key in _HOLD_SCHEMAS:
                waiting.append((f"{path}/{key}", value))
            elif key in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
                waiting += [(f"{path}/{key}/{name}", inner) for name, inner in value.items()]
            elif key == "$ref" and isinstance(value, str) and value.startswith("#/"):
                waiting.append((value, _pointed_at(root, value)))


def _pointed_at(root: Any, pointer: str) -> Any:
    for name in unquote(pointer).split("/")[1:]:
        root = root.get(name.replace("~1", "/").replace("~0", "~")) if isinstance(root, dict) else None
    return root
