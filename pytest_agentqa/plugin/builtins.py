"""Our own features are ordinary plugins. Each module of their folders is registered, so each is quick to import."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

import pluggy
import pytest

if TYPE_CHECKING:
    from pytest_agentqa.core.extensions import Evaluator, Report, Source
    from pytest_agentqa.core.toolset import Toolset

T = TypeVar("T")


def register_tools(config: pytest.Config) -> None:
    """What the qa_* fixtures need, with or without --agent-qa."""
    _register(config, [*_modules_in("tools"), "evals.figure_toolset", "evals.app", "plugin.runtime"])


def register_preparations(config: pytest.Config) -> None:
    register_tools(config)
    _register(config, _modules_in("plugin.preparations"))


def activate(config: pytest.Config) -> None:
    _register(config, ["plugin.warm_up", "evals.app", "plugin.runtime"])
    _register(config, ["evals.dataset", "evals.scorers", "evals.dataset_runs", "evals.figure_fixture"])
    folders = ("sources", "evaluators", "reports", "plugin.features")
    _register(config, ["engine.by_checks", *(name for folder in folders for name in _modules_in(folder))])


@cache
def _modules_in(folder: str) -> list[str]:
    places = import_module(f"pytest_agentqa.{folder}").__path__
    return [f"{folder}.{module.name}" for module in pkgutil.iter_modules(places)]


def _register(config: pytest.Config, names: list[str]) -> None:
    for name in names:
        if not config.pluginmanager.has_plugin(f"agentqa.{name}"):
            config.pluginmanager.register(import_module(f"pytest_agentqa.{name}"), f"agentqa.{name}")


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
