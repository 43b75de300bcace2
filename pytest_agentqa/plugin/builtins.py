"""What is built in, in the order in which it is registered. It uses the hooks that users have.

pytest calls the latest plugin first. Toolsets are offered to the pilot, and verifiers run, in the order given here.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from importlib import import_module
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar

import pluggy
import pytest

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.plugin.pytest_compat import without_assert_rewriting

if TYPE_CHECKING:
    from pydantic import BaseModel

    from pytest_agentqa.core.extensions import Evaluator, Report, Source
    from pytest_agentqa.core.toolset import Toolset

T = TypeVar("T")

RUN_PLUGINS = (
    "pytest_agentqa.plugin.startup",
    "pytest_agentqa.plugin.runtime",
    # Sources, evaluators and reports
    "pytest_agentqa.evals.dataset",
    "pytest_agentqa.sources.ticket",
    "pytest_agentqa.sources.trial",
    "pytest_agentqa.engine.by_checks",
    "pytest_agentqa.evaluators.evidence",
    "pytest_agentqa.evals.scorers.judging",
    "pytest_agentqa.reports.markdown",
    "pytest_agentqa.reports.page",
    "pytest_agentqa.reports.sidecars",
    # Collection, and features that need no browser to load
    "pytest_agentqa.plugin.collection",
    "pytest_agentqa.plugin.conformance",
    "pytest_agentqa.features.coverage.plugin",
    "pytest_agentqa.features.data.items",
    "pytest_agentqa.features.data.plugin",
    "pytest_agentqa.features.flows.collection",
    "pytest_agentqa.features.deep.plugin",
    "pytest_agentqa.evals.app",
    "pytest_agentqa.evals.dataset_runs",
    "pytest_agentqa.evals.figure_fixture",
    # Running and reporting
    "pytest_agentqa.plugin.lookahead",
    "pytest_agentqa.features.ticket_run.plugin",
    "pytest_agentqa.plugin.progress",
    "pytest_agentqa.plugin.reporting",
    "pytest_agentqa.plugin.missions",
    "pytest_agentqa.plugin.run_record",
    "pytest_agentqa.plugin.running",
    "pytest_agentqa.plugin.second_attempts",
    "pytest_agentqa.plugin.run_again",
    "pytest_agentqa.features.data.rows",
    "pytest_agentqa.plugin.rehearsal",
    "pytest_agentqa.plugin.retries",
    "pytest_agentqa.features.update",
    "pytest_agentqa.features.known_steps",
    "pytest_agentqa.plugin.staleness",
    "pytest_agentqa.plugin.tickets",
    "pytest_agentqa.plugin.unchecked",
    "pytest_agentqa.plugin.workers",
    "pytest_agentqa.features.old_runs.plugin",
)
"""Registered under --agent-qa. None of them imports the browser."""

APP_PLUGINS = (
    "pytest_agentqa.plugin.runtime",
    "pytest_agentqa.features.clock.plugin",
    "pytest_agentqa.plugin.preparation",
    "pytest_agentqa.features.flows.plugin",
    "pytest_agentqa.features.mocks.plugin",
    "pytest_agentqa.plugin.mail",
    "pytest_agentqa.tools.browser",
    "pytest_agentqa.evals.figure_toolset",
    "pytest_agentqa.tools.http",
    "pytest_agentqa.tools.inbox",
    "pytest_agentqa.features.journey.plugin",
    "pytest_agentqa.tools.mcp",
    "pytest_agentqa.tools.personas",
    "pytest_agentqa.evals.app",
    "pytest_agentqa.tools.shell",
    "pytest_agentqa.features.signing.plugin",
    "pytest_agentqa.plugin.app_health",
)
"""Registered once a trial of an app is collected, or a qa_* fixture is used.

That may be without --agent-qa, so it repeats what the fixtures need of the list above.
"""

# These two are needed outside pytest too, and the first before any plugin is registered, so they are not hooks.
SETTINGS = (
    "pytest_agentqa.core.context_options:ContextSettings",
    "pytest_agentqa.features.journey.settings:JourneySettings",
    "pytest_agentqa.features.coverage.settings:CoverageSettings",
    "pytest_agentqa.features.old_runs.settings:OldRunSettings",
)
SCENARIO_KEYS = (
    "pytest_agentqa.features.data.keys:DataKeys",
    "pytest_agentqa.features.flows.keys:FlowKeys",
    "pytest_agentqa.features.clock.keys:ClockKeys",
    "pytest_agentqa.features.mocks.keys:MockKeys",
    "pytest_agentqa.features.journey.keys:JourneyKeys",
    "pytest_agentqa.features.signing.document:SigningKeys",
)


def activate(config: pytest.Config) -> None:
    _register(config, RUN_PLUGINS)


def register_tools(config: pytest.Config) -> None:
    _register(config, APP_PLUGINS)


def _register(config: pytest.Config, modules: tuple[str, ...]) -> None:
    for module in modules:
        name = module.removeprefix("pytest_")
        if not config.pluginmanager.has_plugin(name):
            with without_assert_rewriting():
                config.pluginmanager.register(import_module(module), name)


def settings_tables(config: pytest.Config | None = None) -> tuple[type, ...]:
    """The dataclasses that add settings: the built-in ones, and with `config` those of the project's plugins."""
    tables = (*map(resolve_name, SETTINGS), *(_listed(config.hook.pytest_agentqa_settings) if config else ()))
    _refuse_duplicates("setting", [field.name for table in (Settings, *tables) for field in dataclasses.fields(table)])
    return tables


def settings_with_flags() -> list[dataclasses.Field[Any]]:
    tables = (Settings, *settings_tables())
    return [field for table in tables for field in dataclasses.fields(table) if field.metadata["flag"]]


def scenario_key_models(config: pytest.Config | None = None) -> tuple[type[BaseModel], ...]:
    """The models that add scenario keys: the built-in ones, and with `config` those of the project's plugins."""
    from pytest_agentqa.core.case import Scenario

    models = (*map(resolve_name, SCENARIO_KEYS), *(_listed(config.hook.pytest_agentqa_scenario_keys) if config else ()))
    _refuse_duplicates("scenario key", [key for model in (Scenario, *models) for key in model.model_fields])
    return models


def _refuse_duplicates(kind: str, keys: list[str]) -> None:
    if repeated := next((key for key in keys if keys.count(key) > 1), None):
        raise UsageError(f'A plugin adds the {kind} "{repeated}", which exists already. Give it another name.')


class Registry:
    """The sources, toolsets, evaluators and reports that hooks have registered. A project's own beat ours."""

    def __init__(self, config: pytest.Config) -> None:
        self._hook = config.hook
        self._known: dict[str, tuple[list[pluggy.HookImpl], Any]] = {}

    def sources(self) -> list[Source]:
        return [source for group in reversed(_answers(self._hook.pytest_agentqa_sources)) for source in group]

    def toolsets(self) -> Mapping[str, type[Toolset]]:
        return self._by_name(
            self._hook.pytest_agentqa_toolsets, lambda group: {toolset.name: toolset for toolset in group}
        )

    def evaluators(self) -> Mapping[str, Evaluator]:
        return self._by_name(self._hook.pytest_agentqa_evaluators, dict)

    def reports(self) -> Mapping[str, Report]:
        return self._by_name(self._hook.pytest_agentqa_reports, dict)

    def _by_name(self, hook: pluggy.HookCaller, named: Callable[[Any], Mapping[str, T]]) -> Mapping[str, T]:
        """Asked again when a conftest.py has been loaded since."""
        asked, found = self._known.get(hook.name, (None, {}))
        if asked != hook.get_hookimpls():
            found = {name: value for group in _answers(hook) for name, value in named(group).items()}
            self._known[hook.name] = hook.get_hookimpls(), found
        return found


def _answers(hook: pluggy.HookCaller) -> list[Any]:
    ours_first = sorted(hook.get_hookimpls(), key=lambda impl: not impl.plugin_name.startswith("agentqa."))
    return [answer for impl in ours_first if (answer := impl.function())]


def _listed(hook: pluggy.HookCaller) -> list[Any]:
    return [member for answer in _answers(hook) for member in answer]
