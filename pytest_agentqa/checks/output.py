"""A response's body, a command's output or a file's content."""

import csv
import html
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, Self
from urllib.parse import unquote, unquote_plus

from pytest_agentqa import documents
from pytest_agentqa.checks.places import Place
from pytest_agentqa.checks.text import visible
from pytest_agentqa.core.errors import Missing, ToolError
from pytest_agentqa.core.text import clip

MAX_BYTES = 10_000_000
BRIEF, FULL = 1500, 3500
NOT_JSON: Any = object()
_DEEPEST = 100
_WIDEST_ROW = 60
_COLOUR_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_CAPITAL_HEADER = re.compile(r"[A-Z%][A-Z\d%_/-]*(?: [A-Z\d%_/-]+)*(?:\s{2,}[A-Z%][A-Z\d%_/ -]*)+")
_JSON_ESCAPE = re.compile(r"\\u(?![dD][89a-fA-F])([0-9a-fA-F]{4})")
_BETWEEN_CELLS = re.compile(r"\t|\s{2,}|[|│┃]|</?[a-zA-Z][^<>]*>")


class Output:
    def __init__(self, text: str = "", *, complete: bool = True, structured: str | None = None) -> None:
        """`structured`: its JSON, where that is only a part of the text."""
        self._as_written = text.removeprefix("\ufeff").replace("\r\n", "\n")
        self.text = _COLOUR_CODE.sub("", self._as_written)
        self._structured = structured
        self._complete = complete

    @classmethod
    def of_bytes(cls, content: bytes, encoding: str = "utf-8") -> Self:
        reading = documents.read(content)
        if documents.is_pdf(content):
            return cls(reading.text, complete=reading.complete)
        return cls(reading.text if reading.complete and encoding == "utf-8" else content.decode(encoding, "replace"))

    @cached_property
    def json(self) -> Any:
        """Several lines that each hold an object or an array are read as a list."""
        with suppress(ValueError, RecursionError):
            return _read(self._structured or self.text)
        with suppress(ValueError, RecursionError):
            rows = [_read(line) for line in self.text.split("\n") if line.strip()]
            if rows and all(isinstance(row, dict | list) for row in rows):
                return rows
        return NOT_JSON

    @cached_property
    def csv(self) -> list[list[str]]:
        """Its rows, if it is a table of values between commas or semicolons. Else none."""
        head = self.text.partition("\n")[0]
        delimiter = max(",;", key=head.count)
        if delimiter not in head or re.search(r"\d,\d|, ", head) or self.json is not NOT_JSON:
            return []
        with suppress(csv.Error):
            rows = list(filter(None, csv.reader(io.StringIO(self.text), delimiter=delimiter)))
            if all(len(row) == len(rows[0]) for row in rows):
                return rows
        return []

    @property
    def data(self) -> Any:
        """Its JSON, or its CSV as a list of objects. Else its text."""
        if self.json is not NOT_JSON:
            return self.json
        return [dict(zip(self.csv[0], row, strict=True)) for row in self.csv[1:]] or self.text

    def readings(self, words: str) -> list[str]:
        """The texts in which to look for these words. An escape hides neither a word nor a minus before a number."""
        return [*self._decoded, self._as_written] if re.search(r"[\\&\x1b]", words) else self._decoded

    @cached_property
    def _decoded(self) -> list[str]:
        readings = [self.text]
        if self.json is not NOT_JSON:
            strings = (part for pair in entries(self.json) for part in pair if isinstance(part, str))
            unescaped = _JSON_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), self.text)
            readings = [unescaped, written(self.json), " | ".join(strings)]
        elif self.csv:
            readings.append("\n".join(" | ".join(row) for row in self.csv))
        return list(dict.fromkeys(visible(html.unescape(reading)) for reading in readings))

    def places(self) -> Iterator[Place]:
        if self.json is not NOT_JSON:
            yield from _places_in_json(self.json, [], [])
            if not self._structured:
                return
        lines = html.unescape(self.text).split("\n")
        if header_at := [at for at, line in enumerate(lines[:5]) if _CAPITAL_HEADER.fullmatch(line.strip())]:
            yield from _places_in_columns(lines, header_at[0])
            return
        rows = self.csv or [[cell.strip() for cell in _BETWEEN_CELLS.split(line) if cell.strip()] for line in lines]
        header: list[str] = []
        for row in rows:
            is_rule = not any(map(str.isalnum, "".join(row)))
            in_table = len(row) == len(header) > 1
            for at, cell in enumerate(row):
                # Outside CSV, the first of several like lines may be a row like the rest.
                label, near = (header[at], []) if self.csv and in_table else ("", [header[at]] if in_table else [])
                if not self.csv and (at, len(row)) == (1, 2):
                    near.append(row[0])
                yield Place(cell, label, row[:at] + row[at + 1 :], near)
            if not (in_table or is_rule):
                header = row

    def may_hide(self, words: str) -> bool:
        return not self._complete or "\0" in self.text or ("\ufffd" in self.text and not words.isascii())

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
        for name, inner in value.items():
            yield from entries(inner, name)
    elif isinstance(value, list):
        for item in value:
            yield from entries(item, key)
    else:
        yield key, value


def with_url_decoded(texts: list[str]) -> list[str]:
    decoded = (decode(text) for text in texts if "%" in text or "+" in text for decode in (unquote, unquote_plus))
    return list(dict.fromkeys([*texts, *decoded]))


def _places_in_columns(lines: list[str], header_at: int) -> Iterator[Place]:
    """In a table that is aligned under capitals, as ps prints one, a cell belongs to the heading above it."""
    headings = list(re.finditer(r"\S+", lines[header_at]))
    for at, line in enumerate(lines):
        cells = list(re.finditer(r"\S+(?: \S+)*", line))
        for cell in cells:
            above = [
                heading[0] for heading in headings if heading.start() < cell.end() and cell.start() < heading.end()
            ]
            label = " ".join(above) if at > header_at and len(cells) > 1 else ""
            yield Place(cell[0], label, [other[0] for other in cells if other is not cell])


def _places_in_json(value: Any, keys: list[str], row: list[str]) -> Iterator[Place]:
    """`row`: the plain values of the objects around it."""
    if isinstance(value, list):
        # A list of plain values within a list is a row of a table.
        for item in value:
            cells = (
                [as_text(cell) for cell in item if not isinstance(cell, dict | list)] if isinstance(item, list) else []
            )
            yield from _places_in_json(item, keys, cells + row)
    elif isinstance(value, dict):
        own = [as_text(item) for item in value.values() if not isinstance(item, dict | list)]
        for key, item in value.items():
            yield from _places_in_json(item, [key, *keys], own + row)
    else:
        text = as_text(value)
        yield Place(text, keys[0] if keys else "", [other for other in row[:_WIDEST_ROW] if other != text], keys[1:])


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else written(value)


def _read(text: str) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(constant)

    level = [value := json.loads(text, parse_constant=refuse)]
    for _ in range(_DEEPEST):
        level = [
            inner
            for node in level
            if isinstance(node, dict | list)
            for inner in (node.values() if isinstance(node, dict) else node)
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
        return {key: _without_nulls(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    return "\0" if value is None else value


def _abridged(value: Any, items: int) -> Any:
    if isinstance(value, dict):
        return {key: _abridged(item, items) for key, item in value.items()}
    if isinstance(value, list):
        kept = [_abridged(item, items) for item in value[:items]]
        return [*kept, f"[{len(value) - items} more cut]"] if len(value) > items else kept
    return value
