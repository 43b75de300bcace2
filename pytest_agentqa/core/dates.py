"""Dates counted from today, as placeholders name them and as pages write them."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta

ISO_DATE = "%Y-%m-%d"
_NAME = re.compile(r"today(?:\s*([+-]\s*\d{1,4}))?(?::(.+))?")
_MONTH_FIRST = [f"{month} {day}" for month in ("%B", "%b", "%b.") for day in ("%-d", "%d", "%o")]
_DAY_FIRST = [f"{day} {month}" for day in ("%-d", "%d", "%o") for month in ("%B", "%b")]
_WRITTEN = [
    *(f"{start}{year}" for start in _MONTH_FIRST for year in (", %Y", " %Y", "")),
    *(f"{start}{year}" for start in _DAY_FIRST for year in (" %Y", "")),
]
_FORMATS = (
    *(ISO_DATE, "%Y/%m/%d", "%d.%m.%Y", "%-d.%-m.%Y", "%Y年%-m月%-d日"),
    *("%-m/%-d/%Y", "%m/%d/%Y", "%d/%m/%Y", "%-d/%-m/%Y", "%d-%m-%Y"),
    *(f"{weekday}{rest}" for weekday in ("", "%A, ", "%a, ", "%A ", "%a ") for rest in _WRITTEN),
)
_PARTS = {"%Y": r"\d{4}", "%o": r"\d\d?[a-z]{2}"} | dict.fromkeys(("%A", "%a", "%B", "%b"), "[A-Z][a-z]{2,8}")
_DIRECTIVE = re.compile("(%-?[A-Za-z])")


def date_in(name: str) -> tuple[int, str] | None:
    """For a name such as `today+3:%d.%m.`: the days from today, and the format."""
    found = _NAME.fullmatch(name)
    return (int("".join((found[1] or "0").split())), found[2] or ISO_DATE) if found else None


def written_date(day: date, pattern: str) -> str:
    """Beside strftime's own, %o is the day as in "1st"."""
    ending = "th" if 10 < day.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    # Windows has no %-d.
    own = {"%o": f"{day.day}{ending}", "%-d": str(day.day), "%-m": str(day.month)}
    return day.strftime(_DIRECTIVE.sub(lambda found: own.get(found[0], found[0]), pattern))


def ways_to_write(day: date) -> set[str]:
    return {written_date(day, pattern) for pattern in _FORMATS}


def dates_in(text: str, offsets: Iterable[int], today: date, *, seen: str = "") -> dict[str, str]:
    """By placeholder, each way in which the text writes one of these days from today.

    "May 12" fits several formats, so the one is taken in which the app has written the most dates in `seen`.
    """
    found = {}
    for days in offsets:
        patterns: dict[str, list[str]] = {}
        for pattern in _FORMATS:
            if (written := written_date(today + timedelta(days=days), pattern)) in text:
                patterns.setdefault(written, []).append(pattern)
        for written, fitting in patterns.items():
            best = max(fitting, key=lambda pattern: _dates_written_as(pattern, seen)) if fitting[1:] else fitting[0]
            name = f"today{days:+}" if days else "today"
            found[name if best == ISO_DATE else f"{name}:{best}"] = written
    return found


def _dates_written_as(pattern: str, text: str) -> int:
    pieces = _DIRECTIVE.split(pattern)
    shape = "".join(_PARTS.get(piece, r"\d\d?") if at % 2 else re.escape(piece) for at, piece in enumerate(pieces))
    return sum(_is_written_as(pattern, written) for written in set(re.findall(rf"\b{shape}\b", text)))


def _is_written_as(pattern: str, written: str) -> bool:
    readable = pattern.replace("%-", "%").replace("%o", "%d")
    plain = re.sub(r"(?<=\d)(st|nd|rd|th)", "", written)
    if "%Y" not in pattern:
        readable, plain = f"{readable} %Y", f"{plain} {date.today().year}"
    try:
        return written_date(datetime.strptime(plain, readable), pattern) == written
    except ValueError:
        return False
