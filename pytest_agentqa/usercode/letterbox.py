"""Calls for the event loop of another thread."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress


class Letterbox:
    """The loop is woken once for all that are waiting, since waking it costs more than a quick call does."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._calls: deque[Callable[[], object]] = deque()
        self._woken = False

    def post(self, call: Callable[[], object]) -> None:
        self._calls.append(call)
        if not self._woken:
            self._woken = True
            with suppress(RuntimeError):  # It is closed.
                self._loop.call_soon_threadsafe(self._empty)

    def _empty(self) -> None:
        self._woken = False  # First, so that no call is left behind.
        while self._calls:
            self._calls.popleft()()
