"""How values and lists are written in a sentence."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.placeholders import PLACEHOLDER

_AMOUNT = re.compile(r"[-−]?[^\w\s\"]{0,2}\d[\d.,]*[^\w\s\"]?")
_OUR_OPENINGS = re.compile(r"(?:the|an?|no|every|exactly|after|check) ")
LONGEST_VALUE = 160


def shortened(text: str, limit: int = LONGEST_VALUE) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= limit else flat[: limit - 1].rstrip() + "…"


def quote(text: object) -> str:
    """An amount stands bare, and other text in quotation marks."""
    return str(text) if _AMOUNT.fullmatch(str(text)) else f'"{shortened(str(text))}"'


def as_json(value: Any) -> str:
    """Where "1" and 1 differ."""
    return shortened(json.dumps(value, ensure_ascii=False, default=str))


def as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def joined(parts: Iterable[str], last: str = " and ") -> str:
    *first, final = list(parts) or [""]
    return f"{', '.join(first)}{last}{final}" if first else final


def settings_of(arguments: Json) -> str:
    """Arguments that have no wording of their own."""
    return ", ".join(f"{name.replace('_', ' ')}: {as_json(value)}" for name, value in arguments.items())


def capitalised(text: str) -> str:
    """Only our own words are: a name such as iPhone keeps its spelling."""
    return text[0].upper() + text[1:] if _OUR_OPENINGS.match(text) else text


def with_values(text: str, values: Mapping[str, str]) -> str:
    """Only with what the run knew: a report may be read on another day than {{today}}."""
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)
