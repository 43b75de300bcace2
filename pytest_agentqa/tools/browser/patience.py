"""A wait for the page to change, which ends early once nothing can change it any more."""

import time

from pytest_agentqa.tools.browser.page.tree import Snapshot
from pytest_agentqa.tools.browser.session import Session

POLL_SECONDS = 0.1
_GRACE_SECONDS = 0.5
"""For the small work that no one reports, such as decoding an image."""


class Patience:
    def __init__(self, session: Session, seconds: float) -> None:
        self._session = session
        self._resting_since = time.monotonic()
        self._deadline = self._resting_since + seconds
        self._skipped = 0.0
        self._is_in_vain = False

    @property
    def is_over(self) -> bool:
        return self._is_in_vain or time.monotonic() >= self._deadline

    async def look(self, *, settle: bool = False) -> Snapshot:
        """At the page's next change, or a moment later."""
        session, reader = self._session, self._session.reader
        before, skipped, was_undisturbed = session.snapshot, reader.skipped, session.is_undisturbed
        left = self._deadline - time.monotonic()
        skippable = left - self._skipped if was_undisturbed else 0
        snapshot = await session.look(wait=POLL_SECONDS, settle=settle, skippable=skippable)
        self._skipped += max(reader.skipped - skipped, 0)
        is_the_same = snapshot.root is before.root and reader.skipped == skipped
        if not (is_the_same and reader.rests_for > left and was_undisturbed and session.is_undisturbed):
            self._resting_since = time.monotonic()
        self._is_in_vain = time.monotonic() - self._resting_since >= _GRACE_SECONDS
        return snapshot
