"""An OpenAPI 3 or Swagger 2 document, read into its operations."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import unquote, urlsplit

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import UsageError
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
            for method in (each for each in item if each in _METHODS):
                parameters = [*item.get("parameters", ()), *item[method].get("parameters", ())]
                spec = item[method] | {"parameters": [self.resolved(each) for each in parameters]}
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
