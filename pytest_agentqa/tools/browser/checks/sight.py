"""Which of a check's matches a person could see. Only the page can say, so its answers are asked for and kept here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice

from playwright.async_api import Error

from pytest_agentqa.checks.text import Phrase, phrase, visible
from pytest_agentqa.core.data import Json
from pytest_agentqa.tools.browser.checks.expectation import Expectation
from pytest_agentqa.tools.browser.page.reader import Reader, call
from pytest_agentqa.tools.browser.page.targets import Finder, Part, quoted
from pytest_agentqa.tools.browser.page.tree import CONTROLS, FIELDS, Node

_FIRST_ASKED = 10
_MOST_OCCURRENCES = 100
_GONE = {"problem": "changed while it was being looked at"}


@dataclass(frozen=True)
class Question:
    """Whether an element can be seen, or some words of its own text, or its value."""

    key: tuple[str, int]
    node: Node = field(compare=False)
    letters: str = ""
    offset: int = 0
    """How many letters of its own text come before these."""
    is_name: bool = False
    value: bool = False

    def as_json(self) -> Json:
        asked = {"letters": self.letters, "offset": self.offset, "isName": self.is_name, "value": self.value}
        return {"id": self.node.id} | asked


class Sight:
    """What is visible in one snapshot. What has not been answered counts as seen, and `ask` then finds out."""

    def __init__(self, reader: Reader) -> None:
        self.unseen: dict[Node, str] = {}
        """The matches that were left out, and why."""
        self._reader = reader
        self._answers: dict[Question, Json] = {}
        self._open: dict[Question, None] = {}

    def shown(self, expected: Expectation, finder: Finder, nodes: list[Node]) -> list[Node]:
        self.unseen = {}
        if expected.wants_none or not (expected.target or expected.text):
            return nodes
        scopes = [
            (part, set(finder.find(expected.target[: at + 1])))
            for at, part in enumerate(expected.target)
            if part.name and part.kind not in ("css", "testid", "ref", "nth")
        ]
        seen: list[Node] = []
        for at, node in enumerate(nodes):
            if expected.count is None and len(seen) == _FIRST_ASKED:
                return seen + nodes[at:]
            if problem := self._problem(expected, node, scopes):
                self.unseen[node] = problem
            else:
                seen.append(node)
        if not (seen or expected.target) and nodes and expected.wanted:
            # The same words may stand again in what holds an unseen match.
            outer = dict.fromkeys(above for node in nodes[:_FIRST_ASKED] for above in node.ancestors())
            return list(islice((above for above in outer if not self._words_problem(above, expected.wanted)), 1))
        return seen

    async def problem_with(self, node: Node, value: str, *, is_target: bool) -> str:
        """Why a value that was read from the node can't be seen there. It may be a field's, or part of the address."""
        words = re.compile(r"\s+".join(map(re.escape, value.split())))
        while True:
            if words.search(node.raw_text):
                # All of an element's text is kept as its name is: it may have a hint for screen readers in it.
                problem = self._words_problem(node, words, is_name=value == node.text)
            else:
                problem = self._first_problem([Question(node.key, node, value=True)]) if is_target else ""
            if not await self.ask():
                return problem

    def problem_in(self, node: Node, span: tuple[int, int] | None) -> str:
        """Why a stretch of its raw text, or else its value, can't be seen, as far as the page has been asked."""
        if span is None:
            return self._first_problem([Question(node.key, node, value=node.role in FIELDS)])
        return self._first_problem(list(_questions_on(node, *span, is_name=span == (0, len(node.raw_text)))))

    async def ask(self, about: Sequence[Node] = ()) -> bool:
        """Puts the open questions to the page. False if there were none."""
        questions = sorted([*self._open, *(Question(node.key, node) for node in about)], key=lambda one: one.key[0])
        self._open = {}
        for _, group in groupby(questions, lambda question: question.node.document):
            asked = list(group)
            answers = await self._inspect(asked[0].node, [question.as_json() for question in asked])
            self._answers |= zip(asked, answers, strict=True)
        return bool(questions)

    async def _inspect(self, node: Node, questions: list[Json]) -> list[Json]:
        """What shows in a frame may still be hidden by the page around it."""
        try:
            answers: list[Json] = await call(self._reader.frame_of(node), "inspect", questions)
        except Error:
            return [_GONE] * len(questions)
        if frame := next((above for above in node.ancestors() if above.role == "iframe"), None):
            outer = await self._inspect(frame, [answer | {"id": frame.id} for answer in answers])
            return [inner if "problem" in inner else around for inner, around in zip(answers, outer, strict=True)]
        return answers

    def _problem(self, expected: Expectation, node: Node, scopes: list[tuple[Part, set[Node]]]) -> str:
        if not node.document:  # It was judged while it was up.
            return ""
        if expected.absent and not (expected.text or node.text):  # An empty list takes no room.
            return ""
        problems = [
            self._name_problem(named, part)
            for part, matches in scopes
            for named in islice((above for above in (node, *node.ancestors()) if above in matches), 1)
        ]
        if expected.wanted and expected.wanted.search(node.raw_text):
            problems.append(self._words_problem(node, expected.wanted))
        else:
            reads_value = node.role in FIELDS and bool(expected.text or expected.value)
            problems.append(self._first_problem([Question(node.key, node, value=reads_value)]))
        return next(filter(None, problems), "")

    def _name_problem(self, node: Node, part: Part) -> str:
        """A row is known by words that must show. A control may show an icon instead."""
        name = phrase(str(part.name), any_case=True)
        if part.kind != "text" and (node.role in CONTROLS or name.search(node.attributes.get("name", ""))):
            return ""
        return self._words_problem(node, name, is_name=part.kind != "text")

    def _words_problem(self, node: Node, words: Phrase | re.Pattern[str], *, is_name: bool = False) -> str:
        """One place where they show is enough."""
        first, unanswered = "", False
        for found in islice(words.finditer(node.raw_text), _MOST_OCCURRENCES):
            questions = list(_questions_on(node, found.start(), found.end(), is_name=is_name))
            problem = self._first_problem(questions)
            if not problem and (not first or all(question in self._answers for question in questions)):
                return ""
            first, unanswered = first or problem, unanswered or not problem
        return "" if unanswered else first

    def _first_problem(self, questions: list[Question]) -> str:
        self._open |= {question: None for question in questions if question not in self._answers}
        answers = (self._answers.get(question, {}) for question in questions)
        return next((_said(answer) for answer in answers if "problem" in answer), "")


def _said(answer: Json) -> str:
    return f"{quoted(answer['word']) if 'word' in answer else 'it'} {answer['problem']}"


def _questions_on(node: Node, start: int, end: int, *, is_name: bool) -> Iterator[Question]:
    """For a stretch of `node.raw_text`, one for each piece of an element's own text in it."""
    texts = [child if isinstance(child, str) else child.raw_text for child in node.children]
    at = (len(node.raw_text) - sum(map(len, texts))) // 2
    own = ""
    for child, text in zip(node.children, texts, strict=True):
        if at >= end:
            return
        begins, ends = max(start - at, 0), end - at
        if isinstance(child, str):
            if letters := _letters(text[begins:ends]):
                yield Question(node.key, node, letters, len(own + _letters(text[:begins])), is_name)
            own += _letters(text)
        elif begins < len(text):
            yield from _questions_on(child, begins, ends, is_name=is_name)
        at += len(text)


def _letters(text: str) -> str:
    return "".join(visible(text).split())
