"""Removes secrets from what a log handler writes, whichever logger it came from."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial


class RedactedLogs:
    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._lock = threading.Lock()
        self._holders = 0
        self._held: list[tuple[logging.Handler, logging.LogRecord]] = []

    def attach(self, handler: logging.Handler) -> None:
        handler.setFormatter(_Redacting(handler.formatter or logging.Formatter(), self._redact))
        handler.addFilter(partial(self._write_now, handler))

    @contextmanager
    def held_back(self) -> Iterator[None]:
        """A library logs a new cookie or token before the step that gets it can hide it, so records wait."""
        with self._lock:
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                held, self._held = self._held, []
            for handler, record in held:
                handler.handle(record)  # It is held again if other work is still under way.

    def _write_now(self, handler: logging.Handler, record: logging.LogRecord) -> bool:
        with self._lock:
            if self._holders:
                self._held.append((handler, record))
            return not self._holders


class _Redacting(logging.Formatter):
    def __init__(self, formatter: logging.Formatter, redact: Callable[[str], str]) -> None:
        super().__init__()
        self._formatter = formatter
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        return self._redact(self._formatter.format(record))
