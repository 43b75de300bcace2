"""Shows the current trial, step and elapsed time: in place on a terminal, as plain lines in CI."""

import os
import threading
import time
from collections.abc import Generator
from typing import TextIO

import pytest

from pytest_agentqa.plugin.runtime import CASE, TRIAL

_QUIET_SECONDS = 3
"""A replay that ends this soon prints no lines."""
_OUTPUT = pytest.StashKey[TextIO]()


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("verbose", 0) >= 0 and not hasattr(config, "workerinput"):
        # pytest redirects the standard output while a test runs, so keep the real one.
        output = config.stash[_OUTPUT] = os.fdopen(os.dup(1), "w", errors="replace")
        config.add_cleanup(output.close)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    __tracebackhide__ = True
    if CASE not in item.stash or _OUTPUT not in item.config.stash:
        return (yield)
    trial, output = item.stash[TRIAL], item.config.stash[_OUTPUT]
    in_place = output.isatty() and not os.environ.get("CI") and item.config.getoption("capture") != "no"
    display: _Lines
    if in_place:
        display = _InPlace(output, item.name)
    else:
        display = _Lines(output, item.name, 0 if trial.bench.live else _QUIET_SECONDS)
    trial.toolbox.on_step = display.show
    try:
        return (yield)
    finally:
        trial.toolbox.on_step = lambda doing: None
        display.close()


class _Lines:
    def __init__(self, output: TextIO, name: str, after: float) -> None:
        self._output, self._name, self._after = output, name, after
        self._started = time.monotonic()
        self._printed = False

    def show(self, doing: str) -> None:
        if time.monotonic() - self._started >= self._after:
            if not self._printed:
                self._write("\n")
            self._write(self._line(doing) + "\n")
            self._printed = True

    def close(self) -> None:
        pass

    def _line(self, doing: str) -> str:
        return f"  {self._name} [{time.monotonic() - self._started:.0f} s] {doing}"[:200]

    def _write(self, text: str) -> None:
        self._output.write(text)
        self._output.flush()


class _InPlace(_Lines):
    def __init__(self, output: TextIO, name: str) -> None:
        super().__init__(output, name, 0)
        self._doing = ""
        self._closed = threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)
        self._ticker.start()

    def show(self, doing: str) -> None:
        self._doing = doing

    def close(self) -> None:
        self._closed.set()
        self._ticker.join()
        self._write("\x1b[K")

    def _tick(self) -> None:
        while not self._closed.wait(0.2):
            # Save the cursor, stop wrapping, write, and put both back.
            self._write(f"\x1b7\x1b[?7l\x1b[K\x1b[2m{self._line(self._doing)}\x1b[0m\x1b[?7h\x1b8")
