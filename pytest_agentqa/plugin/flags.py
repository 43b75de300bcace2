"""Our flags without --agent-qa: a run that was meant to have trials must not succeed with none."""

import dataclasses
import os
from collections.abc import Iterable

import pytest

from pytest_agentqa.core.settings import Settings

_ASKING_FOR_TRIALS = ("conformance", "contract", "coverage", "mission", "ticket", "reproduce")
_SERVING_FIXTURES = ("url", "headed", "target", "out")
_SETTING_UP_A_RUN = ("mode", "strict", "model")


def ask_for_trials(config: pytest.Config) -> bool:
    return not _given(config).keys().isdisjoint(_ASKING_FOR_TRIALS)


def refuse_unused(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):
        return
    typed = {key: flag for key, flag in _given(config).items() if _was_typed(config, flag)}
    if idle := [flag for key, flag in typed.items() if key not in _SERVING_FIXTURES]:
        raise pytest.UsageError(f"Without --agent-qa no trial runs. Add it, or leave out {', '.join(idle)}.")
    config.pluginmanager.register(_FixtureWatch(config, list(typed.values())), "agentqa.fixture_watch")


def _given(config: pytest.Config) -> dict[str, str]:
    return {
        field.name: field.metadata["flag"]
        for field in dataclasses.fields(Settings)
        if getattr(config.option, f"agentqa_{field.name}", None) is not None
    }


def _was_typed(config: pytest.Config, flag: str) -> bool:
    """A flag in addopts is a default for every run, those of unit tests too."""
    defaults = [*config.getini("addopts"), *os.environ.get("PYTEST_ADDOPTS", "").split()]
    return _is_among(flag, config.invocation_params.args) or not _is_among(flag, defaults)


def _is_among(flag: str, arguments: Iterable[object]) -> bool:
    return any(str(argument).partition("=")[0] == flag for argument in arguments)


class _FixtureWatch:
    def __init__(self, config: pytest.Config, flags: list[str]) -> None:
        self._config = config
        self._unused = [] if config.option.collectonly else flags

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "agentqa_had_tools"):
            self._unused = []

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self._unused and exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._unused:
            advice = f"Add --agent-qa, or leave out {', '.join(self._unused)}."
            terminalreporter.write_line(f"No trial ran and no test used a qa_* fixture. {advice}", red=True, bold=True)
        elif not _given(self._config).keys().isdisjoint(_SETTING_UP_A_RUN):
            terminalreporter.write_line("No trial was run: --agent-qa itself was not given.", yellow=True, bold=True)
