"""Scrolls to what a page loads only when it comes into view, so that a check is about the whole of it."""

from contextlib import suppress

from playwright.async_api import Error

from pytest_agentqa.tools.browser.actions.locating import Locator
from pytest_agentqa.tools.browser.checks.expectation import Expectation
from pytest_agentqa.tools.browser.page.reader import call
from pytest_agentqa.tools.browser.page.tree import BLANK
from pytest_agentqa.tools.browser.session import Session


async def load(session: Session, locator: Locator, expected: Expectation) -> None:
    snapshot, target = session.snapshot, expected.target
    finder = locator.finder(snapshot)
    is_about_the_whole = expected.about_absence or expected.count is not None
    if snapshot is BLANK or not (target or expected.text or expected.absent):
        return
    if not is_about_the_whole and expected.test(finder).held:
        return
    starts = (finder.find(target[:length]) for length in range(len(target), 0, -1))
    scopes = next(filter(None, starts), [snapshot.root])
    # The end of a list that grows as one scrolls is left alone: a count is of what it has loaded.
    asked = {"scopes": [node.id for node in scopes[:20]], "inside": expected.count is None or expected.wants_none}
    with suppress(Error):
        if await call(session.reader.frame_of(scopes[0]), "visitLazy", asked):
            await session.look(settle=True)
