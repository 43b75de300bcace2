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
from pytest_agentqa.tools.browser.page.tree import CONTROLS, FIELDS, Node
from pytest_agentqa.tools.browser.session import Session

_ABOUT_WORDING = re.compile(r"placeholder|hint|prompt|label|caption|wording|translat|language", re.IGNORECASE)


async def check_by_facts(
    bench: TrialContext,
    session: Session,
    locator: Locator,
    expected: Expectation,
    check: Callable[[Expectation], Awaitable[Observation]],
) -> Observation:
    """A pilot's check gets the facts of its control, and a replayed one that finds nothing is asked again by them."""
    seen = await check(expected)
    snapshot, held = session.snapshot, bool(seen.check and seen.check.held)
    if bench.actor == "pilot" and held and "target" in seen.durable:
        target = parse(seen.durable["target"])
        nodes = replace(locator.finder(snapshot), exact=True).find(target)
        if len(nodes) == 1 and _is_a_means(nodes[0], expected, target[-1].name or "", bench.asked()):
            return seen.but(facts=locator.facts_about(nodes[0], target, snapshot))
    if held or not bench.facts or expected.about_absence or locator.finder(snapshot).find(expected.target):
        return seen
    node, last = locator.found_again(expected.target, snapshot), expected.target[-1]
    if not node or node.role != last.kind or not _is_a_means(node, expected, last.name or "", bench.asked()):
        return seen
    target = locator.namer(snapshot).for_action(node)
    return (await check(replace(expected, target=target))).but(relocated=written(target))


def _is_a_means(node: Node, expected: Expectation, name: str, asked: str) -> bool:
    """That a control of some name is there is a claim about the name, unless that is only a field's placeholder."""
    if node.role not in CONTROLS or expected.about_absence or expected.count is not None:
        return False
    if is_named(name, asked) or _ABOUT_WORDING.search(asked):
        return False
    by_placeholder = node.role in FIELDS and "name" not in node.attributes
    return by_placeholder or expected.value is not None or expected.enabled is False
