"""What stands where the expected words should: the same kind of value, or the line that is most like them."""

import difflib
import re

from pytest_agentqa.checks.text import plain
from pytest_agentqa.sentences.words import joined, quote

_NUMBER = re.compile(r"(?<![^\W_])\d+(?:[.,]\d+)*(?![^\W_])")
_ANY_NUMBER = r"\d+(?:[.,]\d+)*"
_MOST_NAMED = 3
_MOST_LINES = 5000
_SHORT = 160


def nearest_in(text: str, words: str, label: str = "") -> str:
    """As it reads after "found", or empty. `text` is redacted already; `label`: what the words stood under."""
    wanted, whole = plain(words), plain(text)
    lines = list(filter(None, map(plain, text.split("\n", _MOST_LINES)[:_MOST_LINES])))
    short_lines = [line for line in lines if len(line) <= _SHORT]
    # Such as "Not paid" or "-$10", which have the words and say something else.
    if around := [line for line in short_lines if wanted.casefold() in line.casefold() and line != wanted]:
        return quote(min(around, key=len))
    if alike := _with_other_numbers(wanted, whole, label):
        named = [quote(value) for value in alike[:_MOST_NAMED]]
        return joined([*named, f"{len(alike) - _MOST_NAMED} more"] if len(alike) > _MOST_NAMED else named)
    if close := difflib.get_close_matches(wanted[:_SHORT], short_lines, n=1, cutoff=0.7):
        return quote(close[0])
    if len(whole) > _SHORT:
        return ""
    return quote(" | ".join(lines)) if whole else "nothing"


def _with_other_numbers(wanted: str, whole: str, label: str) -> list[str]:
    if not _NUMBER.search(wanted):
        return []
    shape = rf"(?<![\w.,])[-−]?{_ANY_NUMBER.join(map(re.escape, _NUMBER.split(wanted)))}(?!\w)"
    if label and (labelled := re.search(rf"{re.escape(label)}\W{{0,3}}?({shape})", whole)):
        return [labelled[1]]
    return [value for value in dict.fromkeys(re.findall(shape, whole)) if value != wanted]
