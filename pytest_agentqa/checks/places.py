"""Where a check found its words. A recording keeps that, so the same words in another place won't do later."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from pytest_agentqa.checks.text import CURRENCY, VOLATILE, claim, phrase, plain
from pytest_agentqa.core.data import Data, Json

_LONGEST_LABEL = 60
_ORNAMENT = re.compile(r"[\s✓✔✅☑🎉👍•·»›→!\ufe0f]*\.?")
_BESIDE_A_TIME = re.compile(r"\W*(?:in|at|took|after)?\W*")
_VERB_FIRST = re.compile(r"\W*(?:\w{3,}(?:ed|ing)|wrote|sent|made|found|kept)\b", re.IGNORECASE)
_NUMBER_FIRST = re.compile(rf"\W*(?:{CURRENCY}\W*)?\d")
_SENTENCE = re.compile(r"\b(?:would|will|was|were|is|are|has|have|been|we|you)\b", re.IGNORECASE)
_ABOUT_LINES = re.compile(
    r"\b(?:new|multi)?lines?\b|paragraph|format|\bas (?:it was )?(?:typed|written)", re.IGNORECASE
)
_FILLER = frozenset({"your", "with", "from", "this", "that", "what", "when", "have", "each", "page", "show"})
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
    prose: str = ""
    """The start of a sentence that leads up to the words. It is no label, and may be reworded."""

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
    lines: bool = False
    """The line breaks in the words are shown as such."""

    def __str__(self) -> str:
        demands = {
            "crossed out" if self.struck else "free of a line through them": self.struck is not None,
            "as a whole value": self.whole,
            "on separate lines": self.lines,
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
        _led_by(part.value[: found.start()].strip(), part, words)
        for part in within
        if (found := wanted.search(part.value))
    ] + [
        replace(listed[span[-1]], value=" ".join(listed[at].value for at in span), row=[])
        for span in spans_of(words, [place.value for place in listed])
    ]


def _led_by(lead: str, place: Place, words: str) -> Place:
    is_prose = _VERB_FIRST.match(lead) and not _NUMBER_FIRST.match(words)
    return replace(place, near=[lead, *place.near], prose=lead if is_prose else "")


def has_its_breaks(words: str, text: str) -> bool:
    """Whether each line of the words begins a new line in the text."""
    lines = [re.escape(plain(line)) for line in words.splitlines() if line.strip()]
    return len(lines) > 1 and bool(re.search(r"\n+".join(lines), "\n".join(map(plain, text.splitlines()))))


def keeps_its_breaks(words: str, text: str, asked: str) -> bool:
    """Whether a recording is to hold them. Where the trial does not speak of lines, they are only layout."""
    return bool(_ABOUT_LINES.search(asked)) and has_its_breaks(words, text)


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
    or if the words stand under no other. Among several, it is the one of which the trial speaks most.
    """
    labels = {_bare(place.label) for place in places if place.label}

    def where(place: Place) -> Where:
        possible = [label for label in (place.label, *place.near) if _may_bind(label, place, words, asked)]
        named = next((label for label in possible if is_named(label, asked)), "")
        only = place.label if len(labels) == 1 and not any(map(str.isdigit, _bare(place.label))) else ""
        only = only if only in possible else ""
        if not only and len({(other.label, *other.near[1:]) for other in places}) > 1:
            only = next((label for label in possible[:2] if _words_shared(label, asked)), "")
        row = "" if unique in words.lower() else _row_name(place.row, asked, unique)
        found = Where(whole=_is_all_of(words, place.value), under=_trimmed(named or only), row=row)
        if place.struck or (may_be_struck and found == Where() and any(map(str.isdigit, words.replace(unique, "")))):
            return found.but(struck=place.struck)
        return found

    def rank(found: Where) -> tuple[int, ...]:
        return (
            unique in found.row.lower(),
            bool(found.row),
            is_named(found.under, asked),
            _words_shared(found.under, asked),
            found.whole,
            bool(found.under),
        )

    return max(map(where, places), key=rank, default=Where())


def _may_bind(label: str, place: Place, words: str, asked: str) -> bool:
    """A sentence may be reworded, unless the trial quotes it."""
    is_prose = label == place.prose or (_SENTENCE.search(label) and not _NUMBER_FIRST.match(words))
    is_quoted = re.search(rf"[\"'“‘`]{re.escape(_bare(label))}", asked, re.IGNORECASE)
    is_a_rank = _bare(label).isdigit() and len(_bare(label)) < 3 and label != place.label
    return bool(label and (is_quoted or not (is_prose or is_a_rank)))


def _words_shared(label: str, asked: str) -> int:
    """By their stems, so that "Charged to your card" is known in "the charge"."""

    def stems(text: str) -> set[str]:
        words = set(re.findall(r"[^\W\d_]{4,}", text.casefold())) - _FILLER
        return {re.sub(r"(?:ed|ing|es|e|s)$", "", word) for word in words}

    is_label = len(label.split()) <= 5 and not any(map(str.isdigit, label))
    return len(stems(label) & stems(asked)) if is_label else 0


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
