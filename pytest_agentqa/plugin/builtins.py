"""Our own features are ordinary plugins. This lists them, in the order in which they are registered."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

import pluggy
import pytest

if TYPE_CHECKING:
    from pytest_agentqa.core.extensions import Evaluator, Report, Source
    from pytest_agentqa.core.toolset import Toolset

T = TypeVar("T")

RUN_PLUGINS = (
    "pytest_agentqa.plugin.warm_up",
    "pytest_agentqa.evals.app",
    "pytest_agentqa.plugin.runtime",
    "pytest_agentqa.engine.by_checks",
    "pytest_agentqa.evals.dataset",
    "pytest_agentqa.sources.ticket",
    "pytest_agentqa.sources.trial",
    "pytest_agentqa.evaluators.evidence",
    "pytest_agentqa.evals.scorers.judging",
    "pytest_agentqa.reports.markdown",
    "pytest_agentqa.reports.page",
    "pytest_agentqa.reports.sidecars",
    "pytest_agentqa.plugin.agent",
    "pytest_agentqa.plugin.collection",
    "pytest_agentqa.plugin.conformance",
    "pytest_agentqa.features.coverage.plugin",
    "pytest_agentqa.evals.dataset_runs",
    "pytest_agentqa.features.deep.plugin",
    "pytest_agentqa.evals.figure_fixture",
    "pytest_agentqa.plugin.html_rows",
    "pytest_agentqa.plugin.lookahead",
    "pytest_agentqa.plugin.marked",
    "pytest_agentqa.plugin.progress",
    "pytest_agentqa.plugin.reporting",
    "pytest_agentqa.plugin.requests",
    "pytest_agentqa.plugin.run_record",
    "pytest_agentqa.plugin.running",
    "pytest_agentqa.plugin.staleness",
    "pytest_agentqa.plugin.stored_cases",
    "pytest_agentqa.plugin.tickets",
    "pytest_agentqa.plugin.unchecked",
    "pytest_agentqa.plugin.workers",
)
APP_PLUGINS = (
    "pytest_agentqa.plugin.runtime",
    "pytest_agentqa.plugin.fresh_db",
    "pytest_agentqa.plugin.inbox",
    "pytest_agentqa.plugin.personas",
    "pytest_agentqa.tools.browser",
    "pytest_agentqa.features.coverage",
    "pytest_agentqa.evals.figure_toolset",
    "pytest_agentqa.tools.http",
    "pytest_agentqa.tools.inbox",
    "pytest_agentqa.features.journey",
    "pytest_agentqa.features.journey.plugin",
    "pytest_agentqa.tools.mcp",
    "pytest_agentqa.tools.personas",
    "pytest_agentqa.evals.app",
    "pytest_agentqa.tools.shell",
    "pytest_agentqa.features.signing",
    "pytest_agentqa.features.signing.plugin",
    "pytest_agentqa.plugin.deaths",
    "pytest_agentqa.plugin.server_log",
)


def activate(config: pytest.Config) -> None:
    _register(config, RUN_PLUGINS)


def register_tools(config: pytest.Config) -> None:
    """What trials of an app and the qa_* fixtures need, with or without --agent-qa."""
    _register(config, APP_PLUGINS)


def _register(config: pytest.Config, modules: tuple[str, ...]) -> None:
    for module in modules:
        name = module.removeprefix("pytest_")
        if not config.pluginmanager.has_plugin(name):
            config.pluginmanager.register(import_module(module), name)


class Registry:
    """A project's own answer to a hook beats ours."""

    def __init__(self, config: pytest.Config) -> None:
        self._hook = config.hook
        self._known: dict[str, tuple[list[pluggy.HookImpl], Any]] = {}

    def sources(self) -> list[Source]:
        return [each for group in reversed(_answers(self._hook.pytest_agentqa_sources)) for each in group]

    def toolsets(self) -> Mapping[str, type[Toolset]]:
        return self._by_name(self._hook.pytest_agentqa_toolsets, lambda group: {each.name: each for each in group})

    def evaluators(self) -> Mapping[str, Evaluator]:
        return self._by_name(self._hook.pytest_agentqa_evaluators, dict)

    def reports(self) -> Mapping[str, Report]:
        return self._by_name(self._hook.pytest_agentqa_reports, dict)

    def _by_name(self, hook: pluggy.HookCaller, named: Callable[[Any], Mapping[str, T]]) -> Mapping[str, T]:
        """Asked again when a conftest.py has been loaded since."""
        asked, found = self._known.get(hook.name, (None, {}))
        if asked != hook.get_hookimpls():
            found = {name: each for group in _answers(hook) for name, each in named(group).items()}
            self._known[hook.name] = hook.get_hookimpls(), found
        return found


def _answers(hook: pluggy.HookCaller) -> list[Any]:
    ours_first = sorted(hook.get_hookimpls(), key=lambda impl: not impl.plugin_name.startswith("agentqa."))
    return [answer for impl in ours_first if (answer := impl.function())]
