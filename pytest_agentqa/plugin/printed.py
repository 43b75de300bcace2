"""Keeps what concurrent items print and log apart: pytest gives it all to whichever item has its turn."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import pytest

MAX_CHARACTERS = 1_000_000
_CURRENT: ContextVar["Printed | None"] = ContextVar("agentqa_printed", default=None)


class Printed:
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
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._undo = ExitStack()
        self._connected = False

    def connect(self) -> None:
        """Call it while pytest captures. pytest swaps the streams between phases, so both pairs are tapped."""
        capture: Any = self._config.pluginmanager.get_plugin("capturemanager")
        if self._connected or not capture or not capture.is_globally_capturing():
            return
        self._connected = True
        self._tap_streams()
        with capture.global_and_fixture_disabled():
            self._tap_streams()
        if plugin := self._config.pluginmanager.get_plugin("logging-plugin"):
            self._tap_log(plugin.report_handler)

    def disconnect(self) -> None:
        self._undo.close()

    def _tap_streams(self) -> None:
        for name, stream in (("stdout", sys.stdout), ("stderr", sys.stderr)):
            with suppress(AttributeError):
                vars(stream)["write"] = _routed(name, stream.write)
                self._undo.callback(vars(stream).pop, "write", None)

    def _tap_log(self, pytests: logging.Handler) -> None:
        ours = _LogTap(pytests.level)
        ours.setFormatter(pytests.formatter)
        logging.getLogger().addHandler(ours)
        pytests.addFilter(_unclaimed)
        self._undo.callback(logging.getLogger().removeHandler, ours)
        self._undo.callback(pytests.removeFilter, _unclaimed)


class _LogTap(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if printed := _CURRENT.get():
            printed.add("log", self.format(record) + "\n")


def _unclaimed(record: logging.LogRecord) -> bool:
    return _CURRENT.get() is None


def _routed(name: str, write: Callable[[str], int]) -> Callable[[str], int]:
    return lambda text: printed.add(name, text) if (printed := _CURRENT.get()) else write(text)
