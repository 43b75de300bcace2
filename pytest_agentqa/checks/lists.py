"""What is true of all the rows of a list, as far as a criterion speaks of it: an order, a shared value or a limit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import Any

from pytest_agentqa.checks.output import as_text, entries
from pytest_agentqa.checks.relations.values import Value
from pytest_agentqa.checks.text import claim, phrase

_MOST_ROWS = 500
_FEWEST_IN_ORDER = 3
_ORDER = re.compile(
    r"\bsort|\border(?:ed|ing)? by|\bin (?:\w+ )?order\b|(?:a|de)scending|alphabetical|chronological"
    r"|\bA ?(?:-|–|to) ?Z\b|(?:est|most \w+|least \w+)(?: \w+)? (?:first|last|to|at the top|on top)\b"
    r"|\b(?:low|high) to (?:low|high)",
    re.IGNORECASE,
)
_OF_TIME = re.compile(r"newest|oldest|latest|earliest|soonest|recent|chronological|\bdate|\btime", re.IGNORECASE)
_OF_MONEY = re.compile(r"price|cheap|dear|expensive|cost|amount|budget|total|fare|[$€£]", re.IGNORECASE)
_OF_ALPHABET = re.compile(r"alphabet|\bA ?(?:-|–|to) ?Z\b|\bby (?:\w+ )?(?:name|title)", re.IGNORECASE)
_NARROWING = re.compile(
    r"\b(?:filter|narrow|search)"
    r"|\b(?:show|list|return|contain|leave|give|display|include|print|export|see)\w* (?:only|just)\b"
    r"|\bonly\b.*\b(?:shown|listed|returned|displayed|included|appear|remain)",
    re.IGNORECASE,
)
_NOBODY_ELSES = re.compile(
    r"\b(?:no(?:body| one)|any(?:body|one)) else['’]s|\b(?:no|not) (?:an)?other \w+['’]"
    r"|\b(?:only|just) (?:\w+ own\b|(?:that|this|the) \w+['’]s)",
    re.IGNORECASE,
)
_UPPER = r"max(?:imum)?|budget|under|below|at most|up to|less than|cheaper than|lte?"
_LOWER = r"min(?:imum)?|over|above|at least|more than|gte?"
_STATED_LIMIT = re.compile(rf"\b({_UPPER}|{_LOWER}) ([$€£]\d+(?:\.\d+)?)(?![\d,])", re.IGNORECASE)
_WITH_A_YEAR = re.compile(r"\d{4}|\d\d?[/.]\d\d?[/.]\d\d")


@dataclass(frozen=True)
class Rows:
    rows: Sequence[Mapping[str, Any]]

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        """Without their empty cells."""
        columns: dict[str, list[str]] = {}
        for row in self.rows:
            for name, value in row.items():
                if not isinstance(value, dict | list | bool | None) and value != "":
                    columns.setdefault(name, []).append(as_text(value))
        return columns

    def kept(self, criterion: str, given: Mapping[str, str]) -> Iterator[tuple[str, str | list[str]]]:
        """`given`: what the latest steps chose or typed, by the name of its field."""
        if _ORDER.search(criterion):
            for direction in ("ascending", "descending"):
                if names := [name for name in self._sorted_by(criterion) if self._is_in_order(name, direction)]:
                    yield direction, names
        if _NARROWING.search(criterion):
            if shared := next(self._shared(criterion, given), ""):
                yield "in_every_row", shared
            for kind, name, limit in self._limits(criterion, given):
                if not self._past(kind, name, limit):
                    yield kind, [name, limit]
        if _NOBODY_ELSES.search(criterion):
            owners = " ".join(["owner", *re.findall(r"(\w+)['’]s\b", criterion)])
            uniform = (name for name, texts in self.columns.items() if len(set(texts)) == 1)
            if names := [name for name in uniform if _names_only(name, owners)]:
                yield "one_owner", names

    def breach(self, kind: str, kept: Sequence[str], criterion: str) -> str:
        """A column that is gone was renamed or restyled, which breaks nothing."""
        if kind in ("ascending", "descending"):
            there = [name for name in kept if name in self.columns]
            if len(there) == len(kept) and all(self._misplaced(name, kind) for name in there):
                return f'its rows in {kind} order of "{there[0]}", and now {self._misplaced(there[0], kind)}'
        elif kind == "in_every_row":
            if odd := self._without(kept[0], criterion):
                return f'"{kept[0]}" in every row, and now has the row: {odd}'
        elif kind == "one_owner":
            for name in kept:
                if len(owners := list(dict.fromkeys(self.columns.get(name, ())))) > 1:
                    return f'one "{name}" in all its rows, and now has "{owners[0]}" and "{owners[1]}"'
        elif kind in ("at_most", "at_least") and len(kept) == 2 and (odd := self._past(kind, *kept)):
            return f'"{kept[0]}" {kind.replace("_", " ")} {kept[1]} in every row, and now has {odd}'
        return ""

    def _values(self, name: str) -> list[Value]:
        return _read(self.columns.get(name, ()))

    def _sorted_by(self, criterion: str) -> list[str]:
        """A column may be in order by chance, so only one that the criterion can mean counts."""
        named, of_its_kind = [], []
        for name in self.columns:
            values = self._values(name)
            if all(value.moment for value in values):
                # Days with no year would be out of order around each New Year.
                usable = all(_WITH_A_YEAR.search(value.text) for value in values)
                meant = bool(_OF_TIME.search(criterion))
            elif all(value.number is not None for value in values):
                usable = len({value.words for value in values}) == 1 and not any(
                    "ago" in value.words for value in values
                )
                meant = bool(_OF_MONEY.search(criterion)) and self._is_money(name)
            else:
                usable = bool(_OF_ALPHABET.search(criterion)) and not any(value.quantity for value in values)
                meant = name.casefold() in ("name", "title", "#0")
            if usable and _shares_a_word(name, criterion):
                named.append(name)
            elif usable and meant:
                of_its_kind.append(name)
        return named or of_its_kind

    def _is_money(self, name: str) -> bool:
        return bool(_OF_MONEY.search(name)) or all(value.currency for value in self._values(name))

    def _keys(self, name: str) -> list[tuple[Any, str]]:
        """What can't be compared is passed over. Of text only the first word is, since collations differ after it."""
        values = self._values(name)
        for keys in (
            [(value.moment, value.text) for value in values if _WITH_A_YEAR.search(value.text)],
            [(value.number, value.text) for value in values],
        ):
            if 2 * len(known := [pair for pair in keys if pair[0] is not None]) > len(values):
                return known
        if 2 * sum(value.quantity is not None for value in values) >= len(values):
            return []
        words = ((re.match(r"[A-Za-z]+\b", value.text), value.text) for value in values)
        return [(word[0].lower(), text) for word, text in words if word]

    def _is_in_order(self, name: str, direction: str) -> bool:
        return len({key for key, _ in self._keys(name)}) >= _FEWEST_IN_ORDER and not self._misplaced(name, direction)

    def _misplaced(self, name: str, direction: str) -> str:
        keys = self._keys(name)
        for (key, text), (next_key, next_text) in pairwise(keys):
            if key > next_key if direction == "ascending" else key < next_key:
                return f'"{text}" comes before "{next_text}"'
        return ""

    def _shared(self, criterion: str, given: Mapping[str, str]) -> Iterator[str]:
        """A value that was chosen, or that the criterion puts after "only", and that fills a column."""
        chosen = "\n".join([*given.values(), *re.findall(r"\bonly (?:the )?\w+(?: \w+)?", criterion, re.IGNORECASE)])
        for name, texts in self.columns.items():
            is_uniform = len(texts) == len(self.rows) and len(set(texts)) == 1
            # One row has the same value all through each column, its own name's too.
            is_meant = len(texts) > 1 or _shares_a_word(name, " ".join([criterion, "status", *given]))
            is_chosen = any(map(str.isalpha, texts[0])) and phrase(texts[0], any_case=True).search(chosen)
            if is_uniform and is_meant and is_chosen:
                yield texts[0]

    def _without(self, shared: str, criterion: str) -> str:
        """A row may have another value that the criterion allows, as in "open or pending"."""
        others = re.findall(
            rf"{re.escape(shared)},? (?:or|and) (\w+)|(\w+),? (?:or|and) {re.escape(shared)}", criterion, re.IGNORECASE
        )
        allowed = [claim(words.casefold()) for words in (shared, *map("".join, others))]
        texts = ["\n".join(as_text(value) for _, value in entries(dict(row))) for row in self.rows]
        lacking = [text for text in texts if not any(words.search(text.casefold()) for words in allowed)]
        # If no row has it, it was reworded or is drawn as an icon. Whether the rows are right is for the checks to say.
        return lacking[0].replace("\n", " | ")[:200] if 0 < len(lacking) < len(texts) else ""

    def _limits(self, criterion: str, given: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
        stated = [(f"{word} price", amount) for word, amount in _STATED_LIMIT.findall(criterion)]
        for field, limit in (*given.items(), *stated):
            words = " ".join(_words_in(field))
            kinds = [
                kind for kind, way in (("at_most", _UPPER), ("at_least", _LOWER)) if re.search(rf"\b(?:{way})\b", words)
            ]
            if len(kinds) == 1 and _read([limit])[0].number is not None:
                numeric = [
                    name for name in self.columns if all(value.number is not None for value in self._values(name))
                ]
                names = [name for name in numeric if _shares_a_word(name, field)]
                names = names or [name for name in numeric if _OF_MONEY.search(field) and self._is_money(name)]
                if len(names) == 1:
                    yield kinds[0], names[0], limit

    def _past(self, kind: str, name: str, limit: str) -> str:
        bound = _read([limit])[0].number
        numbers = [(value.number, value.text) for value in self._values(name) if value.number is not None]
        if bound is None:
            return ""
        return next((text for number, text in numbers if (number > bound if kind == "at_most" else number < bound)), "")


def rows_in(data: Any) -> Rows:
    """The data itself if it is a list of objects, or else the longest such list near its top."""
    level = [data]
    for _ in range(4):
        lists = [
            item for item in level if isinstance(item, list) and item and all(isinstance(row, dict) for row in item)
        ]
        if lists:
            return Rows(max(lists, key=len)[:_MOST_ROWS])
        level = [inner for item in level if isinstance(item, dict) for inner in item.values()]
    return Rows([])


def _read(texts: Sequence[str]) -> list[Value]:
    from pytest_agentqa.checks.relations.reading import Reader

    return Reader(texts, "en-US", date.today()).values()


def _words_in(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]


def _names_only(name: str, things: str) -> bool:
    """client and client_id name a client. client_note does not."""
    words = [word for word in _words_in(name) if word not in ("id", "name", "email")]
    return len(words) == 1 and words[0] in _words_in(things)


def _shares_a_word(name: str, text: str) -> bool:
    stems = {word.removesuffix("s") for word in _words_in(text)} - {"order", "the", "and", "list", "first", "last"}
    return any(len(word) > 2 and word.removesuffix("s") in stems for word in _words_in(name))
