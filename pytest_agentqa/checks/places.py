"""Where a check found its words. A recording keeps that, so the same words in another place won't do later."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from pytest_agentqa.checks.text import VOLATILE, claim, phrase, plain
from pytest_agentqa.core.data import Data, Json

_LONGEST_LABEL = 60
_ORNAMENT = re.compile(r"[\s✓✔✅☑🎉👍•·»›→!\ufe0f]*\.?")
_BESIDE_A_TIME = re.compile(r"\W*(?:in|at|took|after)?\W*")
_LABELLED_VALUE = re.compile(rf"([^:=\d][^:=]{{0,{_LONGEST_LABEL}}}?)\s?(?::\s|=\s?)(.+)")


@dataclass(frozen=True)
class Place:
    """A stretch of text that stands by itself: a cell, a paragraph, a line or a JSON value."""

    value: str
    label: str = ""
    """Its column, term or key."""
    row: Sequence[str] = ()
    """The other values of its row, card or object."""
    near: Sequence[str] = ()
    """What may or may not be meant as its label, such as the line or the heading before it."""
    struck: bool = False
    """It is crossed out, as an old price or a finished task is."""

    def parts(self) -> list["Place"]:
        """In "Total: $42.00", the amount stands by itself too."""
        if found := _LABELLED_VALUE.fullmatch(self.value):
            return [Place(found[2], found[1], self.row, [self.label, *self.near], self.struck), self]
        return [self]


class Where(Data):
    """A check's `where=`."""

    whole: bool = False
    """The words are all of their value."""
    under: str = ""
    row: str = ""
    image: str = ""
    """A fingerprint of the image that the check is about."""
    struck: bool | None = None
    """Whether the words are crossed out. Beside any other key, they are not unless this says so."""
    out_of: str = ""
    """The maximum of a progress bar or a meter."""
    any_role: bool = False
    """An absent button must not be there as a link or a menu item either."""

    def __str__(self) -> str:
        demands = {
            "crossed out" if self.struck else "free of a line through them": self.struck is not None,
            "as a whole value": self.whole,
            f'under "{self.under}"': self.under,
            f'in the row of "{self.row}"': self.row,
        }
        return ", ".join(demand for demand, made in demands.items() if made)

    def admits(self, words: str, place: Place) -> bool:
        if place.struck != bool(self.struck) or (self.whole and not _is_all_of(words, place.value)):
            return False
        if self.under and _bare(self.under) not in map(_bare, (place.label, *place.near)):
            return False
        return not self.row or any(map(phrase(self.row).search, (place.value, *place.row)))


def places_with(words: str, places: Iterable[Place]) -> list[Place]:
    """The words before them in their own line may be a label too, as in "Total $42.00"."""
    wanted, listed = claim(words), list(places)
    within = [part for place in listed if wanted.search(place.value) for part in place.parts()]
    return [
        replace(part, near=[part.value[: found.start()].strip(), *part.near])
        for part in within
        if (found := wanted.search(part.value))
    ] + [
        replace(listed[span[-1]], value=" ".join(listed[at].value for at in span), row=[])
        for span in spans_of(words, [place.value for place in listed])
    ]


def spans_of(words: str, values: Sequence[str]) -> Iterator[range]:
    """Where the words run over several cells or lines. They then have the label of the last."""
    words = words if " " in plain(words) else re.sub("[,;]", " ", words)  # As a line of CSV is written.
    if " " not in plain(words):
        return
    starts = list(accumulate((len(value) + 1 for value in values), initial=0))
    for found in claim(words).finditer("\n".join(values)):
        first, last = (bisect_right(starts, edge) - 1 for edge in (found.start(), found.end() - 1))
        if first < last:
            yield range(first, last + 1)


def _is_all_of(words: str, value: str) -> bool:
    """A time, a duration, an id or an ornament may stand beside them."""
    words, value = (plain(text.replace(" | ", " ")) for text in (words, value))
    if words == value:
        return True
    rest = value.replace(words, "", 1)
    if rest != value and _ORNAMENT.fullmatch(rest):
        return True
    return rest != value and bool(VOLATILE.search(rest) and _BESIDE_A_TIME.fullmatch(VOLATILE.sub("", rest)))


def where_found(words: str, places: Sequence[Place], asked: str, unique: str, *, may_be_struck: bool = False) -> Where:
    """The strictest that holds now and is about the claim. `asked`: the trial's own words and values.

    A row is kept only if the trial names it, since other rows come and go. A label is kept if the trial names it,
    or if the words stand under no other.
    """
    labels = {_bare(place.label) for place in places if place.label}

    def where(place: Place) -> Where:
        named = next((label for label in (place.label, *place.near) if is_named(label, asked)), "")
        only = place.label if len(labels) == 1 and not any(map(str.isdigit, _bare(place.label))) else ""
        row = "" if unique in words.lower() else _row_name(place.row, asked, unique)
        found = Where(whole=_is_all_of(words, place.value), under=_trimmed(named or only), row=row)
        if place.struck or (may_be_struck and found == Where() and any(map(str.isdigit, words.replace(unique, "")))):
            return found.but(struck=place.struck)
        return found

    def rank(found: Where) -> tuple[bool, ...]:
        return (
            unique in found.row.lower(),
            bool(found.row),
            is_named(found.under, asked),
            found.whole,
            bool(found.under),
        )

    return max(map(where, places), key=rank, default=Where())


def as_argument(wheres: Sequence[Where]) -> Json:
    """For a recording: a table for one text, and a list of them for several."""
    tables = [where.model_dump(exclude_defaults=True) for where in wheres]
    return {"where": tables[0] if len(tables) == 1 else tables} if any(tables) else {}


def is_named(label: str, asked: str) -> bool:
    return bool(0 < len(_bare(label)) <= _LONGEST_LABEL and phrase(_bare(label), any_case=True).search(asked))


def _trimmed(label: str) -> str:
    """Without a count, a colon or a sort arrow, which come and go."""
    return re.sub(r"^[^\w(]+|[^\w)]+$", "", re.sub(r"\s*\(\d+\)", "", plain(label)))


def _bare(label: str) -> str:
    return _trimmed(label).replace("_", " ").casefold()


def _row_name(row: Sequence[str], asked: str, unique: str) -> str:
    names = [name for value in row if (name := _named_part(value, asked, unique))]
    return next((name for name in names if unique in name.lower()), names[0] if names else "")


def _named_part(value: str, asked: str, unique: str) -> str:
    """The longest run of its words that the trial has too, if that could be a name or a number of its own."""
    words = value.split()[:12]
    for length in range(len(words), 0, -1):
        for start in range(len(words) - length + 1):
            part = " ".join(words[start : start + length]).strip(".,:;#()'\"")
            is_word = length == len(words) and len(part) > 2 and not part[0].isdigit()
            is_name = unique in part.lower() or re.search(r"\d{3}", part) or (len(part) > 2 and part[0].isupper())
            if (is_word or is_name) and phrase(part).search(asked):
                return part
    return ""
