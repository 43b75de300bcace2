"""{{placeholders}}: filled in when a step runs, and put back when it is recorded."""

import re
import secrets
from collections.abc import Mapping
from datetime import date, datetime, timedelta

from pytest_agentqa.core.dates import date_in, written_date

PLACEHOLDER = re.compile(r"\{\{\s*([^{}]+?)\s*\}\}")
_DIGITS = "23456789"
_LETTERS = "bcdfghjkmnpqrstvwxz"
_UNIQUE = _LETTERS + _DIGITS
UNIQUE_VALUE = re.compile(f"q[{_UNIQUE}]{{6}}[{_DIGITS}]", re.IGNORECASE)
"""The {{unique}} of any run."""
SHORTEST_RECOGNISED = 3
BUILT_IN = ("unique", "url", "today", "workspace", "smtp_port")
NOW = "clock.now"
"""The variable that holds the moment, in the trial's time zone, from which {{today}} comes."""
CLOCK_START = "clock.start"
"""Only in a trial whose page has a clock of its own."""


def free_name(name: str) -> str:
    """For a value that a user names. Raises ValueError."""
    if not re.fullmatch(r"[^\W\d]\w*", name) or name in BUILT_IN:
        raise ValueError(f"a name must be one word, and none of: {', '.join(BUILT_IN)}")
    return name


def fresh_variables() -> dict[str, str]:
    # Lower-case letters and digits, a letter first, are valid in nearly any field.
    # With two letters in a row it always reads as a word, so whether it can title a card never turns on chance.
    unique = "q" + "".join(map(secrets.choice, (_LETTERS, *[_UNIQUE] * 5, _DIGITS)))
    return {"unique": unique, "unique.upper": unique.upper(), "unique.title": unique.capitalize()}


def today_of(values: Mapping[str, str]) -> date:
    return datetime.fromisoformat(values[NOW]).date() if NOW in values else date.today()


def names_in(text: str) -> list[str]:
    return PLACEHOLDER.findall(text)


def days_in(text: str) -> set[int]:
    """Those that its placeholders name, counted from today."""
    return {when[0] for when in map(date_in, names_in(text)) if when}


def fill(text: str, values: Mapping[str, str], *, quoted: bool = False) -> str:
    """What is no known placeholder stays as it is. `quoted`: values land between quotes, as in a target."""

    def value_of(found: re.Match[str]) -> str:
        if found[1] in values:
            return re.sub(r"""(["'\\])""", r"\\\1", values[found[1]]) if quoted else values[found[1]]
        if when := date_in(found[1]):
            days, pattern = when
            return written_date(today_of(values) + timedelta(days=days), pattern)
        return found[0]

    return PLACEHOLDER.sub(value_of, text)


def templated(text: str, values: Mapping[str, str]) -> str:
    """The reverse of `fill`: this run's values become their placeholders."""
    names = {value: name for name, value in reversed(list(values.items())) if len(value) >= SHORTEST_RECOGNISED}
    patterns = [
        re.escape(value) if name.startswith("unique") else rf"(?<![^\W_])(?<!\d[.,]){re.escape(value)}(?![^\W_]|[.,]\d)"
        for value, name in sorted(names.items(), key=lambda pair: -len(pair[0]))
    ]
    either = "|".join([r"\{\{[^{}]*\}\}", *patterns])
    return re.sub(either, lambda found: "{{" + names[found[0]] + "}}" if found[0] in names else found[0], text)
