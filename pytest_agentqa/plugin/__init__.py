"""The pytest11 entry point. Every pytest run loads it, so it imports nothing heavy until it is asked to.

PYTEST_DONT_REWRITE
"""

import os
import typing
import warnings
from collections.abc import Iterable

import pytest

from pytest_agentqa.plugin.pytest_compat import without_assert_rewriting

with without_assert_rewriting():
    from pytest_agentqa.plugin import builtins, fixtures, hookspecs, privacy

    _FLAGGED = builtins.settings_with_flags()

_ASKING_FOR_TRIALS = ("conformance", "contract", "coverage", "mission", "ticket", "reproduce")
_SERVING_FIXTURES = ("url", "headed", "target", "out")
_SETTING_UP_A_RUN = ("mode", "strict", "model")


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)
    pluginmanager.register(fixtures, "agentqa.fixtures")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("agentqa", "agent-driven QA")
    group.addoption("--agent-qa", action="store_true", help="Collect and run trials.")
    for field in _FLAGGED:
        option = {"action": "store_true"} if field.type is bool else {"metavar": field.name.upper()}
        if typing.get_origin(field.type) is tuple:
            option["action"] = "append"
        if field.metadata["bare"] is not None:
            option |= {"nargs": "?", "const": field.metadata["bare"]}
        flag, description = field.metadata["flag"], field.metadata["description"]
        group.addoption(flag, dest=f"agentqa_{field.name}", default=None, help=description, **option)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """pytest picks its root before it knows our flags, and takes `--agent-qa-out /some/folder` for a path to test.

    The project's settings would then go unread, so start again with the value joined to its flag.
    """
    given = config.invocation_params
    arguments = list(map(str, given.args))
    takes_value = {field.metadata["flag"] for field in _FLAGGED if field.type is not bool}
    for at in reversed(range(len(arguments) - 1)):
        if arguments[at] in takes_value and os.path.exists(arguments[at + 1]):  # noqa: PTH110 - it may be no path at all
            arguments[at : at + 2] = ["=".join(arguments[at : at + 2])]
    if len(arguments) == len(given.args) or hasattr(config, "workerinput"):
        return None
    return pytest.main(arguments, list(given.plugins or ()))


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "trial(tasks=, criteria=, ...): a behavioural trial, run with --agent-qa")
    # pytest-asyncio comes with us, and this warning of its would stop a project that turns warnings into errors.
    warnings.filterwarnings("ignore", message='The configuration option "asyncio_default_fixture_loop_scope" is unset')
    config.option.agent_qa |= not _flags_given(config).keys().isdisjoint(_ASKING_FOR_TRIALS)
    if config.option.help:
        return
    if config.option.agent_qa:
        builtins.activate(config)
    else:
        _refuse_unused_flags(config)
        privacy.protect_plain_run(config)


def pytest_itemcollected(item: pytest.Item) -> None:
    if "agentqa_trial" in getattr(item, "fixturenames", ()):
        privacy.privacy_of(item.config)  # A project may use the fixtures and have no settings.


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.option.agent_qa:
        for item in items:
            if item.get_closest_marker("trial"):
                item.add_marker(pytest.mark.skip(reason="a trial: run it with --agent-qa"))


def _refuse_unused_flags(config: pytest.Config) -> None:
    """A run that was meant to have trials must not succeed with none."""
    if hasattr(config, "workerinput"):
        return
    typed = {key: flag for key, flag in _flags_given(config).items() if _was_typed(config, flag)}
    if idle := [flag for key, flag in typed.items() if key not in _SERVING_FIXTURES]:
        raise pytest.UsageError(f"Without --agent-qa no trial runs. Add it, or leave out {', '.join(idle)}.")
    config.pluginmanager.register(_UnusedFlags(config, list(typed.values())), "agentqa.unused_flags")


def _flags_given(config: pytest.Config) -> dict[str, str]:
    return {
        field.name: field.metadata["flag"]
        for field in _FLAGGED
        if getattr(config.option, f"agentqa_{field.name}", None) is not None
    }


def _was_typed(config: pytest.Config, flag: str) -> bool:
    """A flag in addopts is a default for every run, those of unit tests too."""
    defaults = [*config.getini("addopts"), *os.environ.get("PYTEST_ADDOPTS", "").split()]
    return _is_among(flag, config.invocation_params.args) or not _is_among(flag, defaults)


def _is_among(flag: str, arguments: Iterable[object]) -> bool:
    return any(str(argument).partition("=")[0] == flag for argument in arguments)


class _UnusedFlags:
    """Fails a plain run that was given flags for the qa_* fixtures, if no test used one."""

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
        elif not _flags_given(self._config).keys().isdisjoint(_SETTING_UP_A_RUN):
            terminalreporter.write_line("No trial was run: --agent-qa itself was not given.", yellow=True, bold=True)
