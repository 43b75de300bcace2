"""All that we use of pytest beyond its public API. When a new pytest breaks something, look here first."""

import logging
import sys
import types
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any, TextIO

import pytest


class _InstalledModuleFinder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("pytest_agentqa.") else None


@contextmanager
def without_assert_rewriting() -> Iterator[None]:
    """For importing our own modules.

    pytest compiles each module of a plugin's package again, even one that asks not to be rewritten, and ignores the
    bytecode made at install time. On a fresh CI machine that costs over a second a run.
    """
    finder = _InstalledModuleFinder()
    # New lists, since another thread may be in the middle of an import.
    sys.meta_path = [finder, *sys.meta_path]
    try:
        yield
    finally:
        sys.meta_path = [other for other in sys.meta_path if other is not finder]


class GeneratedModule(pytest.Module):
    """A collector whose Python module is made empty, and not imported from its file."""

    def _getobj(self) -> types.ModuleType:
        return types.ModuleType(self.path.name)


def fixture_request(item: pytest.Item) -> pytest.FixtureRequest:
    assert isinstance(item, pytest.Function)
    return item._request


def fixtures_used_by(item: pytest.Item) -> dict[str, pytest.FixtureDef[Any]]:
    """By name, those that it asks for and all that they ask for."""
    assert isinstance(item, pytest.Function)
    return {name: definitions[-1] for name, definitions in item._fixtureinfo.name2fixturedefs.items()}


def fixture_visible_to(item: pytest.Item, name: str) -> pytest.FixtureDef[Any] | None:
    definitions = item.session._fixturemanager.getfixturedefs(name, item)
    return definitions[-1] if definitions else None


def forget_run(item: pytest.Item, *, fixtures: bool = False) -> None:
    """Drops the failures that unittest keeps for the next report, and with `fixtures` the values of the last ones."""
    vars(item).pop("_excinfo", None)
    if fixtures and isinstance(item, pytest.Function):
        item._initrequest()


def tear_down_own_fixtures(item: pytest.Item) -> None:
    item.session._setupstate.teardown_exact(item.parent)  # type: ignore[arg-type]


def has_time_limit(item: pytest.Item) -> bool:
    """By pytest-timeout, which keeps the run's limit on the config, whichever way it was given."""
    return bool(item.get_closest_marker("timeout") or getattr(item.config, "_env_timeout", None))


def is_of_subtest(report: pytest.TestReport) -> bool:
    """By name: before pytest 9 the class is pytest-subtests' own."""
    return type(report).__name__ in ("SubtestReport", "SubTestReport")


def swapped_streams(config: pytest.Config) -> list[tuple[str, TextIO]]:
    """Both pairs of streams, by name, that pytest swaps between phases. Empty if it is not capturing."""
    capture: Any = config.pluginmanager.get_plugin("capturemanager")
    if not (capture and capture.is_globally_capturing()):
        return []
    captured = [("stdout", sys.stdout), ("stderr", sys.stderr)]
    with capture.global_and_fixture_disabled():
        return [*captured, ("stdout", sys.stdout), ("stderr", sys.stderr)]


def report_log_handler(config: pytest.Config) -> logging.Handler | None:
    """The handler that fills a report's "Captured log" section."""
    return getattr(config.pluginmanager.get_plugin("logging-plugin"), "report_handler", None)


def live_log_handlers(plugin: Any, plugin_name: str) -> list[logging.Handler]:
    """The handlers of --log-cli-level and --log-file, if this plugin is the one that has them."""
    return [plugin.log_cli_handler, plugin.log_file_handler] if plugin_name == "logging-plugin" else []
