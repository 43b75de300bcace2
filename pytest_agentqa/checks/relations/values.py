"""A captured value, which is text and may be a number or a date too, and the functions that a relation may call."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from pytest_agentqa.checks.relations.captured import MOST_VALUES
from pytest_agentqa.checks.text import CURRENCY, plain

TEXT_METHODS = frozenset({"lower", "upper", "casefold", "strip", "split", "startswith", "endswith", "count"})
_STARTS_AS_A_NUMBER = re.compile(rf"\W*(?:{CURRENCY}\W*)?\d")


class Unanswerable(Exception):
    """These values can neither bear the relation out nor refute it."""


@dataclass(frozen=True, eq=False)
class Value:
    text: str
    number: Decimal | None = None
    moment: datetime | None = None
    currency: str = ""
    words: str = ""
    """What stands beside the number or date."""

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            is_that_day = self.moment is not None and other == self.moment.date().isoformat()
            return self.text == plain(other) or is_that_day
        if not isinstance(other, Value):
            return self.quantity is not None and self.quantity == other
        if self.quantity is None or other.quantity is None:
            return self.text == other.text
        if self.currency and other.currency:
            # One page may write $ where another writes USD.
            one_currency = self.currency == other.currency or self.currency.isalpha() != other.currency.isalpha()
            return one_currency and self.quantity == other.quantity
        # "Room 1" is not "Desk 1".
        same_thing = self.words == other.words or not (self.words and other.words) or bool(self.moment)
        return same_thing and self.quantity == other.quantity

    def __hash__(self) -> int:
        return hash(self.text if self.quantity is None else self.quantity)

    def __contains__(self, part: object) -> bool:
        return text(part) in self.text

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, at: int | slice) -> str:
        return self.text[at]

    def __getattr__(self, name: str) -> Any:
        if name not in TEXT_METHODS:
            raise AttributeError(name)
        return lambda *arguments: getattr(self.text, name)(*map(text, arguments))

    @property
    def quantity(self) -> Decimal | datetime | None:
        return self.moment or self.number


def text(value: object) -> str:
    return value.text if isinstance(value, Value) else str(value)


def quantity(value: Any) -> Any:
    """For arithmetic: a number, a date or a number of days."""
    found = value.quantity if isinstance(value, Value) else value
    if isinstance(found, int | Decimal | datetime | timedelta):
        return found
    if isinstance(value, list | tuple | set):
        raise Unanswerable("A list is no number. Use sum(), len() or all(... for x in it).")
    raise Unanswerable(f"{shown(value)} is not one number or date. Capture just that, with pattern=.")


def in_order(values: list[Any]) -> list[Any]:
    """What to sort each by. Numbers are never sorted as text, since that is the bug which a check is to find."""
    quantities = [value.quantity if isinstance(value, Value) else value for value in values]
    captured = [value for value in values if isinstance(value, Value)]
    if not any(found is None or isinstance(found, str) for found in quantities):
        kinds = {value.words for value in captured if value.words and not (value.currency or value.moment)}
        if len(kinds) <= 1:
            return quantities
    texts = list(map(text, values))
    bare = [value for value in captured if value.quantity is not None and not value.words]
    if captured and (2 * len(bare) >= len(values) or all(map(_STARTS_AS_A_NUMBER.match, texts))):
        odd = next((value for value in captured if value.quantity is None), captured)
        raise Unanswerable(
            f"{shown(odd)} can't be ordered as numbers or dates of one kind. Capture just those, with pattern=. "
            "For the order of the alphabet, write sorted(..., key=text)."
        )
    return list(map(_alphabetical, texts))


def _alphabetical(words: str) -> str:
    return "".join(
        letter for letter in unicodedata.normalize("NFKD", words.casefold()) if not unicodedata.combining(letter)
    )


def shown(value: Any, most: int = 40) -> str:
    if isinstance(value, list | tuple | set):
        items = list(map(shown, list(value)[:most]))
        more = f", and {len(value) - most} more" if len(value) > most else ""
        return f"[{', '.join(items)}{more}]"
    if isinstance(value, Value) and value.quantity is not None:
        read = shown(value.quantity)
        if read == value.text:
            return read
        return f'"{value.text}"' if read in value.text else f'"{value.text}" ({read})'
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return f'"{text(value)}"' if isinstance(value, Value | str) else str(value)


def _items(values: Any) -> list[Any]:
    if not isinstance(values, list | tuple | set):
        raise Unanswerable(f"{shown(values)} is one value, not a list. Capture it with every=True.")
    return list(values)


def _some(values: Any) -> list[Any]:
    if not (items := _items(values)):
        raise Unanswerable("It is asked of an empty list, which proves nothing.")
    return items


def _sorted(values: Any, key: Callable[[Any], Any] | None = None, reverse: bool = False) -> list[Any]:
    items = _items(values)
    keys = in_order(list(map(key, items)) if key else items)
    return [items[at] for at in sorted(range(len(items)), key=keys.__getitem__, reverse=reverse)]


def _round(value: Any, places: int = 0) -> Decimal:
    """Halves go up, as on a bill."""
    return Decimal(quantity(value)).quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)


def _range(*limits: Any) -> list[int]:
    numbers = range(*(int(quantity(limit)) for limit in limits))
    if len(numbers) > MOST_VALUES:
        raise Unanswerable(f"A range may have {MOST_VALUES:,} numbers.")
    return list(numbers)


def _date(value: Any) -> datetime:
    moment = datetime.fromisoformat(value) if isinstance(value, str) else quantity(value)
    return datetime(moment.year, moment.month, moment.day)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "len": len,
    "sum": lambda values: sum(map(quantity, _items(values))),
    "min": lambda *values: _sorted(_some(values[0]) if len(values) == 1 else values)[0],
    "max": lambda *values: _sorted(_some(values[0]) if len(values) == 1 else values)[-1],
    "sorted": _sorted,
    "reversed": lambda values: _items(values)[::-1],
    "all": lambda values: all(_some(values)),
    "any": lambda values: any(_some(values)),
    "zip": lambda *lists: list(zip(*map(_items, lists), strict=False)),
    "range": _range,
    "abs": lambda value: abs(quantity(value)),
    "round": _round,
    "number": quantity,
    "text": text,
    "date": _date,
    "days": lambda count: timedelta(days=int(quantity(count))),
}
SYNONYMS: dict[str, Callable[..., Any]] = {"str": text, "float": quantity, "int": lambda value: int(quantity(value))}
"""As Python spells them."""
