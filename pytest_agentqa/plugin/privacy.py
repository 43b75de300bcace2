"""Removes secrets from what pytest shows and writes: reports, warnings, logs, and prints under -s.

Plain pytest runs load this, so it imports nothing heavy for a project that names no secret.
"""

import logging
import os
import sys
import threading
import tomllib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TextIO
from warnings import WarningMessage

import pytest

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.engine.redaction import Redactor, values_to_hide
from pytest_agentqa.engine.spellings import TELLING
from pytest_agentqa.plugin.builtins import settings_tables
from pytest_agentqa.plugin.pytest_compat import is_of_subtest, live_log_handlers

_NAME = "agentqa.privacy"


def privacy_of(config: pytest.Config) -> "Privacy":
    if not config.pluginmanager.has_plugin(_NAME):
        config.pluginmanager.register(Privacy(config), _NAME)
    privacy = config.pluginmanager.get_plugin(_NAME)
    assert isinstance(privacy, Privacy)
    return privacy


def protect_plain_run(config: pytest.Config) -> None:
    """From the start, so that it makes no difference which test first uses a qa_* fixture, or in which worker."""
    given = _settings_as_written(config)
    if not given:
        return
    privacy = privacy_of(config)
    if "secrets" in given or "@" in str(given.get("url")) or any(key.endswith("_key_env") for key in given):
        from pytest_agentqa.plugin.configuration import flags_of, read_environment, read_settings

        try:
            environment = read_environment(config.rootpath)
            privacy.hide(
                read_settings(config.rootpath, environment, flags_of(config), settings_tables(config)), environment
            )
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None


def _settings_as_written(config: pytest.Config) -> dict[str, Any]:
    table: dict[str, Any] = {}
    with suppress(OSError, ValueError, TypeError):  # Whoever reads the settings in full says what is wrong with them.
        project = tomllib.loads((config.rootpath / "pyproject.toml").read_text(encoding="utf-8-sig"))
        table |= project.get("tool", {}).get("agentqa", {})
    variables = {
        name.removeprefix("AGENTQA_").lower(): value
        for name, value in _environment(config).items()
        if name.startswith("AGENTQA_") and value
    }
    return table | variables | ({"url": config.option.agentqa_url} if config.option.agentqa_url else {})


def _environment(config: pytest.Config) -> dict[str, str]:
    written: dict[str, str | None] = {}
    if (path := config.rootpath / ".env").is_file():
        from dotenv import dotenv_values

        with suppress(OSError, ValueError):
            written = dotenv_values(path, interpolate=False, encoding="utf-8-sig")
    return {name: value for name, value in written.items() if value} | dict(os.environ)


class Privacy:
    """The plugin that redacts, and the secrets that this process knows of."""

    def __init__(self, config: pytest.Config) -> None:
        self.redactor = Redactor({})
        """The run's secrets, and what the trials of this process have hidden so far."""
        self.logs = RedactedLogs(self.redact)
        self.redactor_of_trial: Callable[[pytest.Item], Redactor | None] = lambda item: None
        self._item: pytest.Item | None = None
        self.hide(Settings(), _environment(config))
        if config.getoption("capture", "no") in ("no", "tee-sys"):
            for stream in (sys.stdout, sys.stderr):
                self._redact_writes(stream, config)

    def hide(self, settings: Settings, environment: dict[str, str]) -> None:
        for name, value in values_to_hide(settings, environment).items():
            self.redactor.add(name, value)

    def remember(self, name: str, value: str) -> None:
        """What a trial has hidden. A short value would turn up by chance in other tests' output."""
        if len(value) >= TELLING:
            self.redactor.add(name, value)

    def redact(self, text: str) -> str:
        text = self.redactor.text(text)
        own = self.redactor_of_trial(self._item) if self._item else None
        return own.text(text) if own else text

    def pytest_plugin_registered(self, plugin: Any, plugin_name: str) -> None:
        # Not caplog's handler: a test that the app logs no password must see what the app logs.
        for handler in live_log_handlers(plugin, plugin_name):
            self.logs.attach(handler)

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: WarningMessage) -> None:
        if (clean := self.redact(str(warning_message.message))) != str(warning_message.message):
            warning_message.message = clean

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        self._redact_report(report)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        __tracebackhide__ = True
        self._item = item
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        self._item = item
        item.user_properties[:] = report.user_properties = [
            (name, self._redacted_property(name, value)) for name, value in item.user_properties
        ]
        self._redact_report(report)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if is_of_subtest(report):  # It gets its output after it is made.
            self._redact_report(report)

    def _redacted_property(self, name: str, value: object) -> object:
        if name.startswith("agentqa.") or (clean := self.redact(str(value))) == str(value):
            return value
        return clean

    def _redact_report(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        report.sections = [(title, self.redact(text)) for title, text in report.sections]
        if "wasxfail" in vars(report):
            vars(report)["wasxfail"] = self.redact(vars(report)["wasxfail"])
        if isinstance(report.longrepr, tuple):
            report.longrepr = (*report.longrepr[:2], self.redact(report.longrepr[2]))
        elif report.longrepr and (clean := self.redact(str(report.longrepr))) != str(report.longrepr):
            report.longrepr = clean

    def _redact_writes(self, stream: TextIO, config: pytest.Config) -> None:
        write = stream.write

        def write_redacted(text: str) -> int:
            write(self.redact(text) if isinstance(text, str) else text)
            return len(text)

        vars(stream)["write"] = write_redacted
        config.add_cleanup(lambda: vars(stream).update(write=write))


class RedactedLogs:
    """Removes secrets from what a log handler writes, whichever logger it came from."""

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
