"""Checks of how an element or the page is: its state, its layout and its accessibility."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from playwright.async_api import Error

from pytest_agentqa.checks.places import is_named
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import PICTURE_TAKEN, Check, Observation
from pytest_agentqa.core.text import some_of
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.actions.locating import Locator
from pytest_agentqa.tools.browser.checks.accessibility import audit
from pytest_agentqa.tools.browser.checks.expectation import Expectation
from pytest_agentqa.tools.browser.checks.pictures import mark_secrets
from pytest_agentqa.tools.browser.checks.states import Answer, States
from pytest_agentqa.tools.browser.page.reader import call
from pytest_agentqa.tools.browser.page.targets import written
from pytest_agentqa.tools.browser.page.tree import Node
from pytest_agentqa.tools.browser.page.views import Views, heading_of
from pytest_agentqa.tools.browser.patience import Patience
from pytest_agentqa.tools.browser.session import Session

_ABOUT_WORDING = re.compile(
    r"placeholder|hint|example|guid|instruct|heading|titled|wording|translat|language|truncat|cut off", re.IGNORECASE
)
_MOST_MATCHES = 30


@dataclass(frozen=True)
class Qualities:
    states: States
    fits: bool = False
    accessible: bool | str | Sequence[str] = False
    looks: str = ""

    def __bool__(self) -> bool:
        return bool(self.states or self.fits or self.accessible or self.looks)


class QualityChecker:
    def __init__(self, bench: TrialContext, session: Session, locator: Locator, views: Views) -> None:
        self._bench = bench
        self._session = session
        self._locator = locator
        self._views = views

    async def check(self, qualities: Qualities, expected: Expectation | None, there: Observation) -> Observation:
        """`there`: the rest of the check, which held. One match must have the states, and all must fit."""
        assert there.check
        marks = there.check
        patience = Patience(self._session, self._bench.settings.wait)
        while True:
            nodes = self.matches(expected)
            node, answers = await self._of_states(qualities.states, expected, nodes)
            if qualities.fits:
                answers.append(await self._of_fit(nodes))
            if all(answer.held for answer in answers) or patience.is_over:
                break
            await patience.look()
        if qualities.accessible:
            answers.append(await self._of_accessibility(nodes, qualities.accessible))
        subject = self._views.label(node) if node.parent else heading_of(self._session.snapshot)
        if failed := [answer for answer in answers if not answer.held]:
            lines = [f"Expected {subject} {answer.expected}, but found it {answer.found}" for answer in failed]
            lines += [self._views.focus(self._session.snapshot)] if qualities.states.focused else []
            return there.but(observed="\n".join(filter(None, lines)), check=Check(held=False))
        if qualities.looks:
            there, as_before = await self._pictured(nodes, expected, there, qualities.looks)
            answers.append(Answer("", PICTURE_TAKEN, held=True, held_before=as_before))
        changed = not all(answer.held_before for answer in answers)
        check = marks.but(
            held_before=marks.held_before and not changed, own_input=False, to_be_judged=bool(qualities.looks)
        )
        lines = [f"{subject}: {answer.found}" for answer in answers]
        return there.but(
            observed="\n".join([*lines, there.observed if expected and expected.text else ""]).strip(), check=check
        )

    async def restyled(self, scope: Node | None = None) -> str:
        """What the latest action changed that no view shows."""
        snapshot = self._session.snapshot
        root = scope or snapshot.root
        by_id = {node.id: node for node in (root, *root.descendants()) if node.document == root.document}
        with suppress(Error):
            found = await call(self._session.reader.frame_of(root), "restyledElements", root.id)
            return "\n".join(
                f"only looks changed: {', '.join(names)} of {self._views.label(by_id.get(number, root))}"
                for number, names in found
            )
        return ""

    def matches(self, expected: Expectation | None) -> list[Node]:
        snapshot = self._session.snapshot
        if not (expected and (expected.target or expected.text)):
            return [snapshot.root]
        nodes = [node for node in expected.test(self._locator.finder(snapshot)).nodes if node.document]
        if not nodes:
            raise ToolError("It has gone, so there is nothing to look at. Check it right after its action.")
        if len(nodes) > _MOST_MATCHES:
            raise ToolError(f"{len(nodes)} things match. Narrow the target to at most {_MOST_MATCHES}.")
        return nodes

    async def _of_states(
        self, states: States, expected: Expectation | None, nodes: list[Node]
    ) -> tuple[Node, list[Answer]]:
        if not (states and expected):
            return nodes[0], []
        last = expected.target[-1] if expected.target else None
        words = last.name if last and last.kind == "text" else expected.text
        by_node = {}
        for node in nodes:
            asked = states.question | {"id": node.id, "words": words}
            found = await call(self._session.reader.frame_of(node), "statesOf", asked)
            gone = [Answer("there", found.get("problem", ""), held=False)]
            by_node[node] = gone if "problem" in found else list(states.answers(found))
        # A count, or a state that must be lacking, is about each match.
        of_all = expected.count or states.focused is False or states.in_viewport is False
        node = (min if of_all else max)(by_node, key=lambda node: all(answer.held for answer in by_node[node]))
        return node, by_node[node]

    async def _pictured(
        self, nodes: list[Node], expected: Expectation | None, there: Observation, claim: str
    ) -> tuple[Observation, bool]:
        """With its pictures, and whether it may have looked so before the latest action."""
        from pytest_agentqa.checks.pictures import difference
        from pytest_agentqa.tools.browser.checks.looks import picture_of

        node, session, timeline = nodes[0], self._session, self._bench.timeline
        if len(nodes) > 1:
            raise ToolError(
                f"looks= is about one thing, and {len(nodes)} match:\n{self._views.describe(nodes, refs=True)}"
            )
        # The page's own word of a change is asked first, since taking the picture restyles it.
        before = session.before_action
        old = next((old for old in (before.root, *before.nodes) if old.key == node.key), node)
        as_before = old.raw == node.raw and not await self.restyled(node)
        await mark_secrets(self._bench, session)
        titles = self._locator.titles(session.snapshot).of_dialogs_in(node)
        if self._bench.actor != "pilot":
            is_unworded = any("unpictured" in facts for facts in self._bench.facts.values())
        elif is_unworded := bool(expected and expected.target) and self._has_idle_wording(node, titles, claim):
            there = there.but(facts=there.facts | {"unpictured": "placeholders and a dialog's title"})
        async with at_rest(session, node):
            artifacts, picture = await picture_of(self._bench, session, node, titles if is_unworded else None)
        key = (
            "picture",
            session.snapshot.path,
            there.durable.get("target") or written(expected.target if expected else ()),
        )
        if earlier := timeline.note(key, picture).earlier():
            as_before = not any(difference(one, picture) for one in earlier)
        return there.but(artifacts=artifacts), as_before or not timeline.actions

    def _has_idle_wording(self, node: Node, titles: list[Node], claim: str) -> bool:
        """Placeholders or titles, of which neither the look nor the trial speaks."""
        hints = [inner.attributes["hint"] for inner in (node, *node.descendants()) if "hint" in inner.attributes]
        wording, said = [*hints, *(title.text for title in titles)], f"{claim}\n{self._bench.asked()}"
        return bool(wording) and not _ABOUT_WORDING.search(said) and not any(is_named(words, said) for words in wording)

    async def _of_fit(self, nodes: list[Node]) -> Answer:
        found = [await call(self._session.reader.frame_of(node), "misfits", node.id) for node in nodes]
        problems = dict.fromkeys(problem for answer in found for problem in answer["problems"])
        width = f"a window of {found[0].get('width')} px"
        if problems:
            return Answer(f"to fit {width}", "not to: " + "\n".join(problems), held=False)
        return Answer("", f"fits {width}, with no sideways scrolling, cut-off text or overlapping controls", held=True)

    async def _of_accessibility(self, nodes: list[Node], asked: bool | str | Sequence[str]) -> Answer:
        rules = [] if isinstance(asked, bool) else [asked] if isinstance(asked, str) else asked
        reader, passed = self._session.reader, set[str]()
        for node in nodes:
            async with at_rest(self._session, node):
                found = await audit(reader.frame_of(node), await reader.handle(node) if node.id else None, rules)
            if found.violations:
                broken = some_of(list(dict.fromkeys(violation.rule for violation in found.violations)))
                return Answer("to be accessible", "\n".join([f"to break {broken}", *found.lines()]), held=False)
            passed.update(found.passed)
        if idle := [rule for rule in rules if rule not in passed] or ([] if passed else ["any rule"]):
            raise ToolError(f"axe-core could not confirm {some_of(idle)} of anything there, so that proves nothing.")
        held = some_of(rules) if rules else "its rules for WCAG 2.2 A and AA"
        return Answer("", f"axe-core found no violation of {held}", held=True)


@asynccontextmanager
async def at_rest(session: Session, node: Node) -> AsyncIterator[None]:
    """Without the hover that a click leaves behind, and with every transition at its end."""
    frame = session.reader.frame_of(node)
    await call(frame, "beginRest", node.id)
    try:
        yield
    finally:
        with suppress(Error):
            await call(frame, "endRest")
