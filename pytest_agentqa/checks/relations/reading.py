"""Reads numbers, amounts and dates out of text, as a locale writes them."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, cached_property

from babel import Locale, UnknownLocaleError
from babel.numbers import get_decimal_symbol

from pytest_agentqa.checks.relations.values import Value
from pytest_agentqa.checks.text import CURRENCY, MINUS, plain

_DIGITS = r"\d{1,3}(?: \d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,'’]\d+)*|(?<![^\W_])\.\d+"
_AMOUNT = re.compile(
    rf"(?P<sign>(?<![^\W_]){MINUS}|\A{MINUS} |\A\()?(?:(?P<before>{CURRENCY}) ?(?P<inner>{MINUS})?|(?<![\w.,]))"
    rf"(?P<digits>{_DIGITS})(?: ?(?P<after>{CURRENCY}))?"
)
_ABBREVIATED = re.compile(r"(?:[kKMB]|bn)\b")
_TIME = re.compile(r"(?<![\d:])(\d\d?):(\d\d)(?::(\d\d))?(?![\d:])(?: ?([ap])\.?m\b\.?)?", re.IGNORECASE)
_ISO = re.compile(r"(?<!\d)\d{4}-\d\d-\d\dT\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:?\d\d)?")
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4}) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(?<![\d.])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d|\.\d)")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?(?!\d)"
_YEAR = r"(?:,? (?:de )?(?P<year>\d{4}))?"
_NEAR_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}


class Reader:
    """For the values of one capture. Where 1.250 or 03/04/2026 could be read two ways, the others decide."""

    def __init__(self, texts: Sequence[str], locale: str, today: date) -> None:
        self._today = today
        self._texts = list(map(plain, texts))
        self._tag = locale

    def values(self) -> list[Value]:
        return list(map(self._value, self._texts))

    def _value(self, text: str) -> Value:
        if moment := self._moment(text):
            return Value(text, moment=moment[0], words=_words(moment[1]))
        if text.casefold() == "free":
            return Value(text, number=Decimal(0))
        found = list(_AMOUNT.finditer(text))
        if len(found) != 1 or (number := self._number(found[0]["digits"])) is None:
            return Value(text)
        amount, after = found[0], text[found[0].end() :]
        if _ABBREVIATED.match(after) or re.match(r"[^\W\d]*\d", after):
            return Value(text)
        currency = amount["before"] or amount["after"] or ""
        # "(3)" is a count, and "($3.00)" a debit.
        negative = (currency and after == ")") if amount["sign"] == "(" else amount["sign"]
        return Value(
            text,
            number=-number if negative or amount["inner"] else number,
            currency=currency,
            words=_words(f"{text[: amount.start()]} {after}"),
        )

    def _number(self, digits: str) -> Decimal | None:
        digits = re.sub("['’ ]", "", digits)
        point = _point_in(digits)
        whole, _, fraction = digits.partition((self._point if point is None else point) or "\0")
        if not re.fullmatch(r"\d*|\d{1,3}(?:[.,]\d{2,3})*[.,]\d{3}", whole) or re.search(r"\D", fraction):
            return None
        return Decimal(f"{re.sub('[.,]', '', whole) or 0}.{fraction}")

    @cached_property
    def _point(self) -> str:
        numbers = (re.sub("['’ ]", "", found["digits"]) for text in self._texts for found in _AMOUNT.finditer(text))
        shown = {_point_in(number) for number in numbers} - {None, ""}
        return str(shown.pop() if len(shown) == 1 else get_decimal_symbol(_locale(self._tag)))

    def _moment(self, text: str) -> tuple[datetime, str] | None:
        """With the text that is left beside it."""
        with suppress(ValueError):
            if found := _ISO.search(text):
                moment = datetime.fromisoformat(found[0])
                moment = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
                return moment, text.replace(found[0], "", 1)
            clock = _TIME.search(text)
            day, rest = self._day(_TIME.sub("", text, count=1).strip(" ,"))
            if (day or clock) and not re.search(r"\d", rest):
                return datetime.combine(day or self._today, _time_of(clock) if clock else time()), rest
        return None

    def _day(self, text: str) -> tuple[date | None, str]:
        if (days := _NEAR_DAYS.get(text.casefold().removesuffix(" at"))) is not None:
            return self._today + timedelta(days=days), ""
        if found := _YEAR_FIRST.search(text):
            return date(*map(int, found.groups())), text.replace(found[0], "", 1)
        if found := _YEAR_LAST.search(text):
            first, second, year = int(found[1]), int(found[3]), int(found[4])
            day, month = (first, second) if found[2] == "." or self._day_comes_first else (second, first)
            return date(year + 2000 if year < 100 else year, month, day), text.replace(found[0], "", 1)
        if re.search(r"\d", text) and re.search(r"[^\W\d]{3}", text):
            months, patterns = _month_names(self._tag)
            for found in filter(None, (pattern.search(text.lower()) for pattern in patterns)):
                year, day = int(found["year"] or self._today.year), int(found.groupdict().get("day") or 1)
                return date(year, months[found["month"]], day), text.lower().replace(found[0], "", 1)
        return None, text

    @cached_property
    def _day_comes_first(self) -> bool:
        dates = [found for text in self._texts for found in _YEAR_LAST.finditer(text)]
        if any(int(found[1]) > 12 or int(found[3]) > 12 for found in dates):
            return any(int(found[1]) > 12 for found in dates)
        pattern = _locale(self._tag).date_formats["short"].pattern
        return bool(pattern.find("d") < pattern.find("M"))


def _point_in(digits: str) -> str | None:
    """Its decimal mark. Empty if it has none, and None if that depends on the locale, as in 1.250."""
    marks = re.findall("[.,]", digits)
    if not marks or (len(marks) > 1 and len(set(marks)) == 1):
        return ""
    return None if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits) else str(marks[-1])


def _time_of(clock: re.Match[str]) -> time:
    hour = int(clock[1])
    if clock[4]:
        hour = hour % 12 + (12 if clock[4].lower() == "p" else 0)
    return time(hour, int(clock[2]), int(clock[3] or 0))


def _words(text: str) -> str:
    """Without plurals, so that "1 item" and "2 items" are of one kind."""
    words = re.findall(r"[^\W\d_]+", unicodedata.normalize("NFC", text).casefold())
    return " ".join(word.removesuffix("s") if len(word) > 3 else word for word in words)


@cache
def _locale(tag: str) -> Locale:
    for spelling in (tag, tag.partition("-")[0]):
        with suppress(ValueError, UnknownLocaleError):
            return Locale.parse(spelling.replace("_", "-"), sep="-")
    return Locale("en", "US")


@cache
def _month_names(tag: str) -> tuple[dict[str, int], list[re.Pattern[str]]]:
    """English ones too, since many pages keep them whatever their language."""
    months = {
        name.lower().rstrip("."): number
        for locale in (_locale("en-US"), _locale("en-GB"), _locale(tag))
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in locale.months[context][width].items()
    }
    month = rf"\b(?P<month>{'|'.join(map(re.escape, months))})\b\.?"
    forms = (rf"(?<!\d){_DAY}[ -](?:de |of )?{month}{_YEAR}", rf"{month} {_DAY}{_YEAR}", rf"{month} (?P<year>\d{{4}})")
    return months, list(map(re.compile, forms))
