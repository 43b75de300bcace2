"""What stands where the expected words should: the same kind of value, or the line that is most like them."""

import difflib
import re
from typing import NamedTuple

from pytest_agentqa.checks.text import plain
from pytest_agentqa.sentences.words import joined, quote

_NUMBER = re.compile(r"(?<![^\W_])\d+(?:[.,]\d+)*(?![^\W_])")
_ANY_NUMBER = r"\d+(?:[.,]\d+)*"
_MOST_NAMED = 3
_MOST_LINES = 5000
_SHORT = 160


class Nearest(NamedTuple):
    found: str
    """As it reads after "found", or empty."""
    value: str | None = None
    """Set where one value clearly stands in the words' place."""


def nearest_in(text: str, words: str, label: str = "") -> Nearest:
    """`text` is redacted already; `label`: what the words stood under."""
    wanted, whole = plain(words), plain(text)
    lines = list(filter(None, map(plain, text.split("\n", _MOST_LINES)[:_MOST_LINES])))
    short_lines = [line for line in lines if len(line) <= _SHORT]
    # Such as "Not paid" or "-$10", which have the words and say something else.
    if around := [line for line in short_lines if wanted.casefold() in line.casefold() and line != wanted]:
        return Nearest(quote(min(around, key=len)), around[0] if len(set(around)) == 1 else None)
    if alike := _with_other_numbers(wanted, whole, label):
        named = [quote(value) for value in alike[:_MOST_NAMED]]
        more = [f"{len(alike) - _MOST_NAMED} more"] if len(alike) > _MOST_NAMED else []
        return Nearest(joined([*named, *more]), alike[0] if len(alike) == 1 else None)
    if close := difflib.get_close_matches(wanted[:_SHORT], dict.fromkeys(short_lines), n=2, cutoff=0.7):
        return Nearest(quote(close[0]), close[0] if len(close) == 1 else None)
    if len(whole) > _SHORT:
        return Nearest("")
    return Nearest(quote(" | ".join(lines)) if whole else "nothing", whole if len(lines) == 1 else None)


def _with_other_numbers(wanted: str, whole: str, label: str) -> list[str]:
    if not _NUMBER.search(wanted):
        return []
    shape = rf"(?<![\w.,])[-−]?{_ANY_NUMBER.join(map(re.escape, _NUMBER.split(wanted)))}(?!\w)"
    if label and (labelled := re.search(rf"{re.escape(label)}\W{{0,3}}?({shape})", whole)):
        return [labelled[1]]
    return [value for value in dict.fromkeys(re.findall(shape, whole)) if value != wanted]
