"""What came onto a page after it had settled, as a cookie banner does. Its absence is not known any sooner."""

import time
from collections import deque
from dataclasses import dataclass

from pytest_agentqa.tools.browser.actions.locating import Locator
from pytest_agentqa.tools.browser.checks.expectation import Expectation
from pytest_agentqa.tools.browser.page.tree import BLANK, Snapshot
from pytest_agentqa.tools.browser.patience import POLL_SECONDS
from pytest_agentqa.tools.browser.session import Session

_REMEMBERED = 8
_MARGIN = 1.5


@dataclass(frozen=True)
class _Stay:
    """A page from the end of one step to the start of the next."""

    settled: Snapshot
    later: Snapshot
    seconds: float


class Latecomers:
    def __init__(self, session: Session, locator: Locator) -> None:
        self._session = session
        self._locator = locator
        self._stays: deque[_Stay] = deque(maxlen=_REMEMBERED)
        self._settled, self._settled_at = BLANK, time.monotonic()

    def note_settled(self) -> None:
        self._settled, self._settled_at = self._session.snapshot, time.monotonic()

    def note_leaving(self, page: Snapshot) -> None:
        if page.root.document == self._settled.root.document and page.root is not self._settled.root:
            self._stays.append(_Stay(self._settled, page, time.monotonic() - self._settled_at))

    async def wait_until_due(self, expected: Expectation, most: float) -> None:
        """Not if the page is the one on which it came, since it has been and gone there."""
        here = self._session.snapshot.root.document
        late = [
            stay.seconds
            for stay in self._stays
            if stay.later.root.document != here
            and not self._holds(expected, stay.later)
            and self._holds(expected, stay.settled)
        ]
        due = self._settled_at + min(max(late, default=0) * _MARGIN, most)
        while time.monotonic() < due and self._holds(expected, await self._session.look(wait=POLL_SECONDS)):
            pass

    def _holds(self, expected: Expectation, page: Snapshot) -> bool:
        return expected.test(self._locator.finder(page)).held
