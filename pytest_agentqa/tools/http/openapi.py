"""An OpenAPI 3 or Swagger 2 document: its operations, listed for the pilot, and the schemas of their answers."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import unquote, urlsplit

from pytest_agentqa.core.data import Json, nearest
from pytest_agentqa.core.errors import ToolError, UsageError
from pytest_agentqa.core.text import clip

_METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
_MOST_PIECES = 2_000_000


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    spec: Json


class NoDocument(UsageError):
    """The text is something else altogether, such as the page that an app gives for any address."""


class Document:
    def __init__(self, text: str) -> None:
        self.json: Json = _parsed(text)
        if not (isinstance(self.json, dict) and isinstance(self.json.get("paths"), dict)):
            raise NoDocument('it is no OpenAPI document: it has no "paths".')
        with malformed_is_an_error():
            self.operations = list(self._operations())

    def resolved(self, node: Any) -> Json:
        """A reference to another file is left as it is."""
        for _ in range(20):
            if not (isinstance(node, dict) and str(node.get("$ref", "")).startswith("#/")):
                break
            parts, node = node["$ref"][2:].split("/"), self.json
            for part in parts:
                key = unquote(part).replace("~1", "/").replace("~0", "~")
                node = node[int(key) if isinstance(node, list) else key]
        return node if isinstance(node, dict) else {}

    def _operations(self) -> Iterator[Operation]:
        server = (self.json.get("servers") or [{}])[0]
        address = server.get("url") or self.json.get("basePath", "")
        for name, variable in server.get("variables", {}).items():
            address = address.replace(f"{{{name}}}", str(variable["default"]))
        for path, item in self.json["paths"].items():
            item = self.resolved(item) if path.startswith("/") else {}
            for method in (key for key in item if key in _METHODS):
                parameters = [*item.get("parameters", ()), *item[method].get("parameters", ())]
                spec = item[method] | {"parameters": [self.resolved(param) for param in parameters]}
                yield Operation(method.upper(), urlsplit(address).path.rstrip("/") + path, spec)


@contextmanager
def malformed_is_an_error() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise UsageError(f"it is no valid OpenAPI document ({type(error).__name__}: {error}).") from None


@lru_cache(maxsize=1)
def _parsed(text: str) -> Any:
    import yaml

    try:
        if text.lstrip().startswith("{"):
            return json.loads(text)
        # Through JSON, so that a status written 200 is the key "200". Aliases may multiply without end.
        pieces = json.JSONEncoder(default=str).iterencode(yaml.load(text, yaml.SafeLoader))
        kept = [piece for piece, _ in zip(pieces, range(_MOST_PIECES), strict=False)]
        if next(pieces, None):
            raise UsageError("it is too large once its aliases are written out.")
        return json.loads("".join(kept))
    except (ValueError, TypeError, RecursionError, yaml.YAMLError) as error:
        raise NoDocument(f"it is neither valid JSON nor valid YAML: {clip(str(error), 300)}") from None


class Api:
    """A document as the steps use it: a listing, and schemas to check answers against."""

    def __init__(self, text: str) -> None:
        self._document = Document(text)
        with malformed_is_an_error():
            self._lines = [self._line(operation) for operation in self._document.operations]

    def listing(self, find: str, room: int) -> str:
        """As much of each operation as there is room for."""
        words = find.casefold().split()
        chosen = [line for line in self._lines if all(word in " ".join(line).casefold() for word in words)]
        for parts in (4, 3, 2, 1):
            if len(text := "\n".join(" ".join(filter(None, line[:parts])) for line in chosen)) <= room:
                return text or "No operation has those words."
        shown = text[:room].rpartition("\n")[0]
        return f"{shown}\n[{len(chosen) - len(shown.splitlines())} more: give find=]"

    def named(self, name: str) -> Json:
        document = self._document.json
        schemas = document.get("components", {}).get("schemas") or document.get("definitions") or {}
        if name not in schemas:
            raise ToolError(f'The OpenAPI document has no schema "{name}". {nearest(name, schemas)}')
        return self._standalone(schemas[name])

    def promised(self, method: str, path: str, status: int) -> Json | None:
        """The schema of this answer. None: the document does not allow for this status."""
        operations = self._document.operations
        fitting = [operation for operation in operations if operation.method == method and _fits(operation.path, path)]
        if not fitting:
            raise ToolError(f"The OpenAPI document has no operation {method} {path}.")
        responses = min(fitting, key=lambda operation: operation.path.count("{")).spec.get("responses", {})
        keys = (str(status), f"{status // 100}XX", "default")
        if not (allowed := [responses[key] for key in keys if key in responses]):
            return None
        if not (schema := self._schema_in(allowed[0])):
            raise ToolError(f"The OpenAPI document gives no JSON schema for {status} from {method} {path}.")
        return self._standalone(schema)

    def _line(self, operation: Operation) -> tuple[str, str, str, str]:
        spec = operation.spec
        named = [param for param in spec["parameters"] if param.get("in") in ("query", "header", "formData")]
        takes = [f"{param['in']}:{param['name']}{'' if param.get('required') else '?'}" for param in named]
        bodies = (param for param in spec["parameters"] if param.get("in") == "body")
        if schema := self._schema_in(spec.get("requestBody") or next(bodies, {})):
            takes.append(f"body:{self._outline(schema)}")
        gives = [
            f"{status} {self._outline(schema)}" if (schema := self._schema_in(response)) and status < "3" else status
            for status, response in spec.get("responses", {}).items()
        ]
        summary = clip(" ".join(str(spec.get("summary") or "").split()), 80)
        answers = f"-> {', '.join(gives)}" if gives else ""
        return f"{operation.method} {operation.path}", summary, " ".join(takes), answers

    def _outline(self, schema: Any, depth: float = 2) -> str:
        schema = self._document.resolved(schema)
        if "enum" in schema:
            return "|".join(map(json.dumps, schema["enum"][:8]))
        for key, joint in (("allOf", "&"), ("anyOf", "|"), ("oneOf", "|")):
            if key in schema and depth > 0:
                return joint.join(self._outline(choice, depth - 0.5) for choice in schema[key][:4])
        if "items" in schema and depth > 0:
            return f"[{self._outline(schema['items'], depth - 1)}]"
        if "properties" in schema and depth > 0:
            fields = [
                f"{name}{'' if name in schema.get('required', ()) else '?'}:{self._outline(field, depth - 1)}"
                for name, field in list(schema["properties"].items())[:30]
            ]
            return "{" + ",".join(fields) + "}"
        kind = schema.get("type", "any")
        return kind if isinstance(kind, str) else "|".join(kind)

    def _schema_in(self, holder: Json) -> Json | None:
        holder = self._document.resolved(holder)
        media = next(
            (entry for kind, entry in holder.get("content", {}).items() if re.search(r"json|\*", kind)), holder
        )
        schema: Json | None = media.get("schema")
        return schema

    def _standalone(self, schema: Json) -> Json:
        """With the parts of the document to which it may refer, in the dialect of the document's version."""
        document = self._document.json
        whole: Json = {key: document[key] for key in ("components", "definitions", "paths") if key in document}
        whole["allOf"] = [schema]
        if not str(document.get("openapi", "2")).startswith(("2", "3.0")):
            return whole
        older: Json = _with_nulls(whole)
        return older | {"$schema": "http://json-schema.org/draft-04/schema#"}


def _fits(template: str, path: str) -> bool:
    return bool(re.fullmatch("[^/]+".join(map(re.escape, re.split(r"\{[^{}]*\}", template))), path))


def _with_nulls(node: Any) -> Any:
    """Before OpenAPI 3.1, `nullable` stood in for the type null."""
    if isinstance(node, list):
        return [_with_nulls(value) for value in node]
    if not isinstance(node, dict):
        return node
    inner = {key: _with_nulls(value) for key, value in node.items()}
    nullable = node.get("nullable") is True or node.get("x-nullable") is True
    return {"anyOf": [{"type": "null"}, inner]} if nullable else inner
