"""{{placeholders}}: filled in when a step runs, and put back when it is recorded."""

import re
import secrets
from collections.abc import Mapping
from datetime import date, datetime, timedelta

PLACEHOLDER = re.compile(r"\{\{\s*([^{}]+?)\s*\}\}")
ISO_DATE = "%Y-%m-%d"
_DATE = re.compile(r"today(?:\s*([+-]\s*\d{1,4}))?(?::(.+))?")
_DATE_FORMATS = (ISO_DATE, "%B %-d, %Y", "%b %-d, %Y", "%b. %-d, %Y", "%-d %B %Y", "%-d %b %Y", "%d.%m.%Y")
# With these, 01/01 does not tell which format the app uses.
_AMBIGUOUS_FORMATS = ("%d/%m/%Y", "%m/%d/%Y", "%-d/%-m/%Y", "%-m/%-d/%Y")
_DIGITS = "23456789"
_UNIQUE = "bcdfghjkmnpqrstvwxz" + _DIGITS
UNIQUE_VALUE = re.compile(f"q[{_UNIQUE}]{{6}}[{_DIGITS}]", re.IGNORECASE)
"""The {{unique}} of any run."""
_SHORTEST_RECOGNISED = 3
NOW = "clock.now"
"""The variable that holds the moment, in the trial's time zone, from which {{today}} comes."""


def date_in(name: str) -> tuple[int, str] | None:
    """For a name such as `today+3:%d.%m.`: the days from today, and the format."""
    found = _DATE.fullmatch(name)
    return (int("".join((found[1] or "0").split())), found[2] or ISO_DATE) if found else None


def fresh_variables() -> dict[str, str]:
    # Lower-case letters and digits, a letter first, are valid in nearly any field.
    *middle, last = secrets.token_bytes(7)
    unique = "q" + "".join(_UNIQUE[byte % len(_UNIQUE)] for byte in middle) + _DIGITS[last % len(_DIGITS)]
    return {"unique": unique, "unique.upper": unique.upper(), "unique.title": unique.capitalize()}


def today_of(values: Mapping[str, str]) -> date:
    return datetime.fromisoformat(values[NOW]).date() if NOW in values else date.today()


def todays_dates(values: Mapping[str, str]) -> dict[str, str]:
    today = today_of(values)
    formats = _DATE_FORMATS + (_AMBIGUOUS_FORMATS if today.day != today.month else ())
    return {"today" if pattern == ISO_DATE else f"today:{pattern}": written_date(today, pattern) for pattern in formats}


def written_date(day: date, pattern: str) -> str:
    # Windows has no %-d.
    return day.strftime(pattern.replace("%-d", str(day.day)).replace("%-m", str(day.month)))


def names_in(text: str) -> list[str]:
    return PLACEHOLDER.findall(text)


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
    names = {value: name for name, value in reversed(list(values.items())) if len(value) >= _SHORTEST_RECOGNISED}
    patterns = [
        re.escape(value) if name.startswith("unique") else rf"(?<![^\W_])(?<!\d[.,]){re.escape(value)}(?![^\W_]|[.,]\d)"
        for value, name in sorted(names.items(), key=lambda pair: -len(pair[0]))
    ]
    either = "|".join([r"\{\{[^{}]*\}\}", *patterns])
    return re.sub(either, lambda found: "{{" + names[found[0]] + "}}" if found[0] in names else found[0], text)
