"""A response's body, a command's output or a file's content."""

import html
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from pytest_agentqa.core.errors import Missing, ToolError
from pytest_agentqa.core.text import clip

MAX_BYTES = 10_000_000
BRIEF, FULL = 1500, 3500
NOT_JSON: Any = object()
_DEEPEST = 100


class Output:
    def __init__(self, text: str = "") -> None:
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n")

    @cached_property
    def json(self) -> Any:
        """Several lines that each hold an object or an array are read as a list."""
        with suppress(ValueError, RecursionError):
            return _read(self.text)
        with suppress(ValueError, RecursionError):
            rows = [_read(line) for line in self.text.split("\n") if line.strip()]
            if rows and all(isinstance(row, dict | list) for row in rows):
                return rows
        return NOT_JSON

    @cached_property
    def readings(self) -> list[str]:
        """The text as written and with its escapes undone, so that an escaped word can't pass for absent."""
        readings = [self.text, html.unescape(self.text)]
        if self.json is not NOT_JSON:
            strings = (each for pair in entries(self.json) for each in pair if isinstance(each, str))
            readings += [written(self.json), " | ".join(strings)]
        return list(dict.fromkeys(" ".join(each.split()) for each in readings))

    def may_hide(self, words: str) -> bool:
        return "\0" in self.text or ("\ufffd" in self.text and not words.isascii())

    def at(self, path: str) -> tuple[bool, Any]:
        """Whether a JMESPath expression finds anything, null included, and what."""
        if self.json is NOT_JSON:
            return False, None
        value = _search(path, self.json)
        return value is not None or _search(path, _without_nulls(self.json)) == "\0", value

    def part(self, path: str) -> "Output":
        there, value = self.at(path)
        if not there:
            raise Missing(f"There is nothing at {path}." if self.json is not NOT_JSON else "It is not JSON.")
        return Output(written(value))

    def shown(self, redact: Callable[[str], str], limit: int = BRIEF) -> str:
        """Long JSON keeps its shape and loses the ends of its lists. Long text keeps both of its ends."""
        if "\0" in self.text:
            return "(not text)"
        text = self.text.strip("\n").rstrip()
        if len(text) > limit and self.json is not NOT_JSON:
            for items in (100, 20, 8, 3, 1):
                if len(text := written(_abridged(self.json, items))) <= limit:
                    break
        return clip(redact(text), limit)


def written(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def entries(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value, with the nearest key above it."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from entries(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from entries(each, key)
    else:
        yield key, value


def _read(text: str) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(constant)

    level = [value := json.loads(text, parse_constant=refuse)]
    for _ in range(_DEEPEST):
        level = [
            inner
            for each in level
            if isinstance(each, dict | list)
            for inner in (each.values() if isinstance(each, dict) else each)
        ]
    if level:
        raise RecursionError
    return value


def _search(path: str, value: Any) -> Any:
    import jmespath
    from jmespath.exceptions import JMESPathError, JMESPathTypeError

    try:
        # JSONPath's "$" for the root is a common habit.
        return jmespath.search(path.removeprefix("$").removeprefix(".") or "@", value)
    except (JMESPathTypeError, TypeError):
        return None
    except (JMESPathError, ValueError, RecursionError):
        raise ToolError(
            f"""{clip(path, 80)} is not a JMESPath, such as rows[0].name, "odd-key" or length(rows[?kind=='cat'])."""
        ) from None


def _without_nulls(value: Any) -> Any:
    """JMESPath gives null for what is missing too."""
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_nulls(each) for each in value]
    return "\0" if value is None else value


def _abridged(value: Any, items: int) -> Any:
    if isinstance(value, dict):
        return {key: _abridged(each, items) for key, each in value.items()}
    if isinstance(value, list):
        return [_abridged(each, items) for each in value[:items]] + [f"[{len(value) - items} more cut]"] * (
            len(value) > items
        )
    return value
