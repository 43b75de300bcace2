"""How {{placeholders}} are written, and the values that each run has its own of."""

import re
import secrets
from datetime import date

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


def date_in(name: str) -> tuple[int, str] | None:
    """For a name such as `today+3:%d.%m.`: the days from today, and the format."""
    found = _DATE.fullmatch(name)
    return (int("".join((found[1] or "0").split())), found[2] or ISO_DATE) if found else None


def fresh_variables() -> dict[str, str]:
    # Lower-case letters and digits, a letter first, are valid in nearly any field.
    *middle, last = secrets.token_bytes(7)
    unique = "q" + "".join(_UNIQUE[byte % len(_UNIQUE)] for byte in middle) + _DIGITS[last % len(_DIGITS)]
    return {"unique": unique, "unique.upper": unique.upper(), "unique.title": unique.capitalize()}


def todays_dates() -> dict[str, str]:
    today = date.today()
    formats = _DATE_FORMATS + (_AMBIGUOUS_FORMATS if today.day != today.month else ())
    return {"today" if pattern == ISO_DATE else f"today:{pattern}": written_date(today, pattern) for pattern in formats}


def written_date(day: date, pattern: str) -> str:
    # Windows has no %-d.
    return day.strftime(pattern.replace("%-d", str(day.day)).replace("%-m", str(day.month)))
