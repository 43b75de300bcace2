"""Receipts as the text that the evaluator reads: bounded, and with nothing told twice."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

from pytest_agentqa.core.case import Criterion
from pytest_agentqa.core.placeholders import UNIQUE_VALUE
from pytest_agentqa.core.receipt import Receipt, without_refs
from pytest_agentqa.core.result import Evidence
from pytest_agentqa.core.text import clip

MAX_CHARACTERS = 48_000
_ROOM = {"act": 450, "look": 5000, "check": 1500}
_SCALES = (1, 0.5, 0.25, 0.1, 0.03)
_ROOM_PASSING_THROUGH = 250
_ROOM_OF_EXPECTED_VIEW = 700
_MOST_GONE = 6
_ROOM_WITHOUT_PAGE = 4000
_ALWAYS_MATTERS = re.compile(
    r"error|fail|exception|denied|invalid|^\s*(heading|alert|status|message|sent )", re.IGNORECASE
)
_MATTERS_AGAIN = re.compile(
    r"error|fail|exception|denied|invalid|^(\+ )?(alert|status|message|sent |nothing changed)", re.IGNORECASE
)
_FOCUS = re.compile(r"\nfocus: .*")
_SHORTEST_FOLD = 4
_MOST_NAMED = 4
_CUT = " [cut]"


def evidence_text(criteria: Sequence[Criterion], evidence: Evidence, scales: Sequence[float] = _SCALES) -> str:
    """All of a trial's receipts as one bounded text. Long ones are cut around what matters, and marked as cut."""
    case = evidence.case
    tasks = [task for task in case.scenario.tasks if all(task != criterion.text for criterion in case.criteria)]
    head = [
        *(["Background:", indented(clip(case.context, 4000))] if case.context else []),
        *(["The tester's tasks:", *map(indented, tasks)] if tasks else []),
        "Criteria:",
        *(f"{criterion.id}: {indented(criterion.text).lstrip()}" for criterion in criteria),
        "Receipts:",
    ]
    asked = " ".join(
        [
            *(criterion.text for criterion in criteria),
            *(str(list(receipt.step.args.values())) for receipt in evidence.receipts if receipt.check),
        ]
    )
    keywords = set(re.findall(r"\w{4,}", asked.casefold()))
    for scale in scales:
        body = "\n".join(_entries(evidence.receipts, _Teller(keywords, scale)))
        if len(body) <= MAX_CHARACTERS:
            break
    return "\n".join([*head, body or "(none)"])


def _entries(receipts: Sequence[Receipt], teller: "_Teller") -> Iterator[str]:
    for at, (receipt, following) in enumerate(zip_longest(receipts, receipts[1:])):
        if at and not receipt.previous:
            yield "--- Another criterion's run, in a fresh session ---"
        yield teller.entry(receipt, following if following and following.previous else None)


class _Teller:
    """Tells receipts in order, and remembers what it has told."""

    def __init__(self, keywords: set[str], scale: float) -> None:
        self._keywords = keywords
        self._scale = scale
        self._seen: set[str] = set()
        """The lines so far, which are the first to be cut when they come again."""
        self._passed: set[str] = set()
        """The lines of steps that only led to others. Another criterion may take the same steps."""
        self._views: dict[str, list[str]] = {}
        """The latest of each page."""
        self._told_of_views: set[str] = set()

    def entry(self, receipt: Receipt, following: Receipt | None) -> str:
        leads_on = following is not None and receipt.kind == following.kind == "act"
        view, news = without_refs(receipt.view), without_refs(receipt.news)
        if receipt.url and receipt.step.name != "press" and "focused" not in receipt.step.args:
            view, news = _FOCUS.sub("", view), _FOCUS.sub("", news)
        if not receipt.url:
            view_room = _ROOM_PASSING_THROUGH if leads_on else _ROOM_WITHOUT_PAGE
            parts = [self._cut(news, _ROOM_WITHOUT_PAGE, set()), self._view(receipt, view, view_room)]
        elif leads_on:
            parts = [self._in_passing(news), self._in_passing(view)]
        else:
            told = self._cut(_with_less_of_what_went(news), _ROOM[receipt.kind], set())
            parts = [told, self._view(receipt, view, _room_for_view(receipt, following, told))]
        args = {key: value for key, value in receipt.step.args.items() if key != "criterion"} | _named_target(receipt)
        shown = receipt.but(step=receipt.step.but(args=args))
        belongs = f" [criterion {', '.join(receipt.criteria)}]" if receipt.criteria else ""
        return "\n".join([clip(shown.headline, 600) + belongs, *(indented(part) for part in parts if part)])

    def _in_passing(self, text: str) -> str:
        lines = _with_less_of_what_went(text).split("\n")
        general = [UNIQUE_VALUE.sub("", line) for line in lines]
        new = [
            line
            for line, known in zip(lines, general, strict=True)
            if known not in self._passed or _MATTERS_AGAIN.search(line)
        ]
        self._passed.update(general)
        told = self._cut("\n".join(new), _ROOM_PASSING_THROUGH, self._seen)
        return told if len(new) == len(lines) or not told or told.endswith(_CUT) else told + _CUT

    def _view(self, receipt: Receipt, view: str, room: int) -> str:
        """Only what differs from the latest view of the same page, unless it was asked for."""
        if not view:
            return ""
        page = UNIQUE_VALUE.sub("", receipt.url or "")
        lines, earlier = view.split("\n"), self._views.get(page, []) if receipt.kind != "look" else []
        if not receipt.ok:  # What was cut then may be what explains the failure now.
            earlier = [line if line in self._told_of_views else "" for line in earlier]
        folded, at = [], 0
        for _, start, size in SequenceMatcher(None, earlier, lines, autojunk=False).get_matching_blocks():
            if size >= _SHORTEST_FOLD:
                folded += [*lines[at:start], _as_before(lines[start : start + size])]
                at = start + size
        told = self._cut("\n".join([*folded, *lines[at:]]), room, self._seen)
        self._told_of_views.update(line.removesuffix(_CUT) for line in told.split("\n"))
        self._views[page] = lines
        self._seen.update(lines)
        return told

    def _cut(self, text: str, room: int, seen: set[str]) -> str:
        return _cut(text, self._keywords, int(room * self._scale), seen)


def _room_for_view(receipt: Receipt, following: Receipt | None, news: str) -> int:
    """A check that held has shown its target, and the page around it is only the setting."""
    if receipt.kind == "look" or not receipt.ok or not (following is None or following.ok):
        return max(_ROOM[receipt.kind], _ROOM["check"])
    return max(_ROOM_OF_EXPECTED_VIEW - len(news), _ROOM_PASSING_THROUGH)


def _as_before(lines: Sequence[str]) -> str:
    """One line for a run of them, which names its parts."""
    named = [line.strip(" :") for line in lines if line.endswith('":') or line.lstrip().startswith("heading ")]
    indent = lines[0][: len(lines[0]) - len(lines[0].lstrip())]
    shown = [*named[:_MOST_NAMED], "…"] if len(named) > _MOST_NAMED else named
    parts = f": {', '.join(shown)}" if named else ""
    return f"{indent}[{len(lines)} lines as in its last view{parts}]"


def _with_less_of_what_went(news: str) -> str:
    """Its first few lines, and of a dialog only the name."""
    kept = rf"- dialog\b.*|(?:- .*\n){{{_MOST_GONE - 1}}}- .*"
    return re.sub(rf"^({kept})(?:\n- .*)+", rf"\1{_CUT}", news, flags=re.MULTILINE)


def _named_target(receipt: Receipt) -> dict[str, str]:
    """A ref means nothing here, and a check should be judged in the form in which it will be replayed."""
    return {key: value for key, value in receipt.durable.items() if key in ("target", "source")}


def _cut(text: str, keywords: set[str], room: int, seen: set[str]) -> str:
    if len(text) <= room:
        return text
    lines = [clip(line, max(room // 2, 120)) for line in text.split("\n")]
    words = [keywords & set(re.findall(r"\w{4,}", line.casefold())) for line in lines]
    spread = {word: sum(word in found for found in words) for word in keywords}

    def weight(at: int) -> float:
        rare = sum(1 / spread[word] for word in words[at])
        return rare + 1.5 * bool(_ALWAYS_MATTERS.search(lines[at])) + 2 * (at == 0) + 0.5 * (at >= len(lines) - 3)

    kept: set[int] = set()
    for at in sorted(range(len(lines)), key=weight, reverse=True):
        if not kept or (len(lines[at]) <= room and (lines[at] not in seen or weight(at) >= 1)):
            kept.add(at)
            room -= len(lines[at]) + 8
    shown = (lines[at] + _CUT if at + 1 < len(lines) and at + 1 not in kept else lines[at] for at in sorted(kept))
    return "\n".join(shown)


def indented(text: str) -> str:
    return "\n".join(f" {line}" for line in text.splitlines())
