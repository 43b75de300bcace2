"""Keeps what concurrent items print and log apart: pytest gives it all to whichever item has its turn."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar

import pytest

from pytest_agentqa.plugin.pytest_compat import report_log_handler, swapped_streams

MAX_CHARACTERS = 1_000_000
_CURRENT: ContextVar["Printed | None"] = ContextVar("agentqa_printed", default=None)


class Printed:
    """What one trial has printed and logged."""

    def __init__(self) -> None:
        self._texts: dict[str, list[str]] = {}
        self._room = MAX_CHARACTERS

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """For this task, and the tasks and threads that get its context."""
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)

    def add(self, section: str, text: str) -> int:
        if self._room > 0:
            self._texts.setdefault(section, []).append(text[: self._room])
            self._room -= len(text)
        return len(text)

    def sections(self) -> list[tuple[str, str]]:
        return [(name, "".join(texts)) for name, texts in list(self._texts.items())]


class OutputRouter:
    """Sends each write to the Printed of the trial that made it."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._undo = ExitStack()
        self._connected = False

    def connect(self) -> None:
        """Call it while pytest captures."""
        if self._connected or not (streams := swapped_streams(self._config)):
            return
        self._connected = True
        for name, stream in streams:
            with suppress(AttributeError):
                vars(stream)["write"] = _routed(name, stream.write)
                self._undo.callback(vars(stream).pop, "write", None)
        if handler := report_log_handler(self._config):
            self._route_log(handler)

    def disconnect(self) -> None:
        self._undo.close()

    def _route_log(self, pytest_handler: logging.Handler) -> None:
        our_handler = _RoutingHandler(pytest_handler.level)
        our_handler.setFormatter(pytest_handler.formatter)
        logging.getLogger().addHandler(our_handler)
        pytest_handler.addFilter(_unclaimed)
        self._undo.callback(logging.getLogger().removeHandler, our_handler)
        self._undo.callback(pytest_handler.removeFilter, _unclaimed)


class _RoutingHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if printed := _CURRENT.get():
            printed.add("log", self.format(record) + "\n")


def _unclaimed(record: logging.LogRecord) -> bool:
    return _CURRENT.get() is None


def _routed(name: str, write: Callable[[str], int]) -> Callable[[str], int]:
    return lambda text: printed.add(name, text) if (printed := _CURRENT.get()) else write(text)
