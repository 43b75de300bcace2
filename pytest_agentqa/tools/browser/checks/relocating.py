"""A check's control is found again like an action's, where its name only says which one the check is about."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from pytest_agentqa.checks.places import is_named
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.actions.locating import Locator
from pytest_agentqa.tools.browser.checks.expectation import Expectation
from pytest_agentqa.tools.browser.page.targets import parse, written
from pytest_agentqa.tools.browser.page.titles import Retitled
from pytest_agentqa.tools.browser.page.tree import CONTROLS, FIELDS, Node, Snapshot
from pytest_agentqa.tools.browser.session import Session

_ABOUT_WORDING = re.compile(r"placeholder|hint|prompt|label|caption|wording|translat|language", re.IGNORECASE)


async def check_by_facts(
    bench: TrialContext,
    session: Session,
    locator: Locator,
    expected: Expectation,
    check: Callable[[Expectation], Awaitable[Observation]],
) -> Observation:
    """A pilot's check gets the facts of its control and title. A replayed one that fails is asked again by them."""
    if expected.wants_none and (retitled := locator.retitled(session.snapshot)):
        return await _under_new_title(expected, retitled, check)  # Under the old one, it would hold of nothing.
    seen = await check(expected)
    snapshot, held = session.snapshot, bool(seen.check and seen.check.held)
    if bench.actor == "pilot" and held and "target" in seen.durable:
        return seen.but(facts=_facts(replace(expected, target=parse(seen.durable["target"])), bench, locator, snapshot))
    if held or not bench.facts:
        return seen
    if not expected.about_absence and not locator.finder(snapshot).find(expected.target):
        node, last = locator.found_again(expected.target, snapshot), expected.target[-1]
        if node and node.role == last.kind and _is_a_means(node, expected, last.name or "", bench.asked()):
            target = locator.namer(snapshot).for_action(node)
            return (await check(replace(expected, target=target))).but(relocated=written(target))
    retitled = None if expected.wants_none else locator.retitled(snapshot)
    return await _under_new_title(expected, retitled, check) if retitled else seen


async def _under_new_title(
    expected: Expectation, retitled: Retitled, check: Callable[[Expectation], Awaitable[Observation]]
) -> Observation:
    target = retitled.target(expected.target)
    text = expected.text if expected.wants_none else retitled.text(expected.text)
    seen = await check(replace(expected, target=target, text=text))
    return seen.but(relocated=written(target), durable=seen.durable | ({"text": text} if text != expected.text else {}))


def _facts(expected: Expectation, bench: TrialContext, locator: Locator, snapshot: Snapshot) -> dict[str, str]:
    target, titles = expected.target, locator.titles(snapshot)
    if expected.wants_none:
        return titles.facts_about(target if expected.text else target[:-1])
    facts = titles.facts_about(target, expected.text, is_all_that_is_checked=expected.is_only_presence)
    nodes = replace(locator.finder(snapshot), exact=True).find(target)
    if len(nodes) == 1 and _is_a_means(nodes[0], expected, target[-1].name or "", bench.asked()):
        return locator.facts_about(nodes[0], target, snapshot) | facts
    return facts


def _is_a_means(node: Node, expected: Expectation, name: str, asked: str) -> bool:
    """That a control of some name is there is a claim about the name, unless that is only a field's placeholder."""
    if node.role not in CONTROLS or expected.about_absence or expected.count is not None:
        return False
    by_placeholder = node.role in FIELDS and "name" not in node.attributes
    if by_placeholder and expected.value is not None and not re.search("placeholder", asked, re.IGNORECASE):
        return True
    if is_named(name, asked) or _ABOUT_WORDING.search(asked):
        return False
    return by_placeholder or expected.value is not None or expected.enabled is False
