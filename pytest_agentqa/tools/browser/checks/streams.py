"""Waits for answers that come in pieces. A subscription never ends, so it is waited for only while the page grows."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from playwright.async_api import Error

from pytest_agentqa.tools.browser.checks.relevance import is_subscription
from pytest_agentqa.tools.browser.network.fetches import PAUSE_SECONDS, Fetch, Socket
from pytest_agentqa.tools.browser.network.requests import is_for_a_page, last_hop
from pytest_agentqa.tools.browser.session import Session

_LOOK_SECONDS = 0.1
_IS_UNREAD = 'url => window[Symbol.for("agentqa.isUnread")]?.(url)'


@dataclass
class _Wait:
    began: float
    grew_at: float = 0
    """When the page's text last became longer than it had been."""


class Streams:
    def __init__(self, session: Session, is_ignored: Callable[[str], bool]) -> None:
        self._is_ignored = is_ignored
        self._session = session
        self._standing: set[object] = set()
        """Streams and sockets that have outlasted a wait."""

    async def wait(self, patience: float, limit: float) -> Fetch | None:
        """Returns an answer that had not ended within the limit. `patience`: how long a stream may show nothing new."""
        session, wait = self._session, _Wait(time.monotonic())
        turn = session.traffic.fetches.turn
        deadline = wait.began + (limit if turn.is_action else patience)
        longest = len(session.snapshot.root.text)
        while True:
            streams = [fetch for fetch in await self._being_read() if fetch not in self._standing]
            answer = next(filter(self._must_end, streams), None)
            flowing: list[object] = [fetch for fetch in streams if self._may_go_on(fetch, wait, patience)]
            flowing += [socket for socket in self._sockets() if self._may_say_more(socket, wait, patience)]
            if not (answer or flowing):
                return None
            if time.monotonic() > (wait.began + limit if answer else deadline):
                self._standing.update(source for source in flowing if source is not answer)
                return answer
            length = len((await session.look(wait=_LOOK_SECONDS)).root.text)
            if length > longest:
                longest, wait.grew_at = length, time.monotonic()

    async def _being_read(self) -> list[Fetch]:
        """The browser never reports the end of a body that the page does not read to its end."""
        found = []
        for fetch in self._session.traffic.fetches.under_way(self._session.page):
            with suppress(Error):  # Its frame has gone.
                if fetch.answered and not await fetch.request.frame.evaluate(_IS_UNREAD, last_hop(fetch.request).url):
                    found.append(fetch)
        return found

    def _sockets(self) -> list[Socket]:
        return [socket for socket in self._session.sockets.of(self._session.page) if socket not in self._standing]

    def _must_end(self, fetch: Fetch) -> bool:
        if is_subscription(fetch) or self._is_ignored(fetch.name):
            return False
        whole = fetch.request.resource_type == "script" or is_for_a_page(fetch.request) or fetch.comes_whole
        return whole or (fetch.is_write and fetch.by_action)

    def _may_go_on(self, fetch: Fetch, wait: _Wait, patience: float) -> bool:
        turn = self._session.traffic.fetches.turn
        if fetch.turn is turn and not is_subscription(fetch):
            since, pause = fetch.began, patience if turn.is_action else PAUSE_SECONDS
        elif turn.is_action and turn.wrote:  # The answer to a write may come by a stream that was open already.
            since, pause = turn.began, PAUSE_SECONDS
        else:
            return False
        return time.monotonic() < max(since, wait.grew_at) + pause

    def _may_say_more(self, socket: Socket, wait: _Wait, patience: float) -> bool:
        turn, now = self._session.traffic.fetches.turn, time.monotonic()
        asked = socket.asked_at > turn.began
        if not (turn.is_action and (asked or turn.wrote)):
            return False
        if socket.heard_at < turn.began:
            return asked and socket.has_sent and now < socket.asked_at + patience
        # One that was talking before the action will go on talking, so there only the page can tell.
        heard_at = turn.began if socket.talking_since < turn.began else socket.heard_at
        return now < max(heard_at, wait.grew_at) + PAUSE_SECONDS
