"""A tool as a page or a server declares it, and what it answers."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from pytest_agentqa.checks.output import Output
from pytest_agentqa.core.data import Json, nearest
from pytest_agentqa.core.errors import Blocked
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import as_json, clip

MAX_ANSWER_CHARACTERS = 5_000_000
_LONGEST_DESCRIPTION = 500
_SCHEMA_NOISE = {"$schema", "title", "additionalProperties"}


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Any
    read_only: bool | None
    """None when it does not say."""
    consequential: bool
    traits: tuple[str, ...] = ()
    """Whatever else a reader should know, a word or two each."""
    declared: Json = field(default_factory=dict)
    """All of it, for the manifest."""

    def entry(self, redact: Callable[[str], str]) -> str:
        """Its line in a list."""
        declared = {"read-only": self.read_only, "consequential": self.consequential}
        traits = ", ".join([*(trait for trait, applies in declared.items() if applies), *self.traits])
        title = f"{self.name} ({traits})" if traits else self.name
        about = clip(" ".join(redact(self.description).split()), _LONGEST_DESCRIPTION)
        return f"{title}: {about} Input: {as_json(_in_brief(self.schema))}"

    def check_allowed(self, settings: Settings) -> None:
        if self.consequential and not any(fnmatchcase(self.name, pattern) for pattern in settings.allowed_tools):
            raise Blocked(f'The tool {self.name} is marked consequential. To allow it, add it to "allowed_tools".')


@dataclass(frozen=True)
class Answer:
    text: str
    error: bool = False
    lost: bool = False
    """The page navigated first, so there is no text in which anything could be found or be absent."""
    structured: str | None = None
    """The JSON of an MCP result's `structuredContent`."""

    def __str__(self) -> str:
        if self.lost:
            return "left the page before it answered"
        return f"{'answered with an error' if self.error else 'answered'}: {self.text or '(nothing)'}"

    @cached_property
    def output(self) -> Output:
        return Output(self.text, structured=self.structured)

    def shown(self, redact: Callable[[str], str], limit: int) -> str:
        return str(replace(self, text=self.output.shown(redact, limit)))

    @classmethod
    def of(cls, output: Any) -> "Answer":
        """From an MCP result, or from whatever a page's tool returned."""
        fields = output if isinstance(output, dict) else {}
        error = fields.get("isError") is True or bool(fields.get("error"))
        error = error or any(fields.get(key) is False for key in ("ok", "success"))
        blocks = fields.get("content")
        is_result = isinstance(blocks, list) and all(isinstance(block, dict) and "type" in block for block in blocks)
        if is_result:
            output = text_of(fields)
        text = output if isinstance(output, str) else as_json(output)
        if len(text) > MAX_ANSWER_CHARACTERS:
            raise NoAnswer(f"The answer is over the limit of {MAX_ANSWER_CHARACTERS:,} characters.")
        structured = fields.get("structuredContent") if is_result else None
        wraps_the_text = isinstance(structured, dict) and list(structured) == ["result"]
        return cls(text, error, structured=None if structured is None or wraps_the_text else as_json(structured))


class NoAnswer(Exception):
    """A call ended with nothing to check: the tool is unknown, or took too long, or said too much."""


def text_of(holder: Json) -> str:
    """MCP's `content`, one block or a list, and any `structuredContent` that says more."""
    content, structured = holder.get("content") or [], holder.get("structuredContent")
    texts = [_block_text(block) for block in (content if isinstance(content, list) else [content])]
    if structured is not None and not any(_repeats(text, structured) for text in texts):
        texts.append(as_json(structured))
    return "\n".join(texts)


def manifest_of(tools: Sequence[Tool]) -> str:
    return json.dumps({"format": 1, "tools": [tool.declared for tool in tools]}, indent=2)


def _block_text(block: Any) -> str:
    if not isinstance(block, dict):
        return str(block)
    block = block["resource"] if isinstance(block.get("resource"), dict) else block
    facts = " ".join(str(block[key]) for key in ("type", "mimeType", "uri") if key in block)
    return str(block.get("text", f"[{facts}]"))


def _repeats(text: str, structured: Any) -> bool:
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        parsed = text
    return structured in (parsed, {"result": parsed}, {"result": text})


def _in_brief(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema or {}
    brief = {key: value for key, value in schema.items() if key not in _SCHEMA_NOISE and value != "object"}
    if isinstance(properties := brief.pop("properties", {}), dict) and properties:
        brief = {"properties": {name: _without_title(field) for name, field in properties.items()}} | brief
    return brief


def _without_title(schema: Any) -> Any:
    return {key: value for key, value in schema.items() if key != "title"} if isinstance(schema, dict) else schema


def no_such_tool(name: str, tools: Sequence[Tool]) -> str:
    return f'There is no tool "{name}". {nearest(name, [tool.name for tool in tools])}'
