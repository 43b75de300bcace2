"""Tests marked @pytest.mark.trial get their Case."""

import inspect
from collections.abc import Generator
from contextlib import suppress
from typing import Any

import pytest

from pytest_agentqa.core.case import Case, Scenario
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.plugin.collection import CaseFile, marks_for
from pytest_agentqa.plugin.runtime import CASE


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Module | pytest.Class, name: str, obj: Any) -> None:
    if isinstance(collector, CaseFile) or not (inspect.isfunction(obj) and collector.istestfunction(obj, name)):
        return
    marks = [each for each in (*getattr(obj, "pytestmark", ()), *collector.iter_markers()) if each.name == "trial"]
    if marks:
        with suppress(UsageError):  # It is reported below.
            scenario = _scenario(marks, name)
            for mark in marks_for(scenario.fixtures, scenario.marks):
                mark(obj)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    for item in report.result if report.passed else ():
        if isinstance(item, pytest.Function) and CASE not in item.stash and (marks := list(item.iter_markers("trial"))):
            try:
                item.stash[CASE] = Case.of(_scenario(marks, item.name), item.path, (item.location[1] or 0) + 1)
            except UsageError as error:
                return pytest.CollectReport(collector.nodeid, "failed", f"{collector.nodeid}: {error}", [])
            _equip(item, item.stash[CASE].scenario)
    return report


def _equip(item: pytest.Function, scenario: Scenario) -> None:
    """For what is made into an item past the hook above, as unittest's methods are."""
    item.fixturenames += [name for name in (*scenario.fixtures, "agentqa_url") if name not in item.fixturenames]
    for name in scenario.marks:
        if not item.get_closest_marker(name):
            item.add_marker(name)


def _scenario(marks: list[pytest.Mark], name: str) -> Scenario:
    """`marks`: nearest first, so a test's keys beat those of its class or module."""
    if any(each.args for each in marks):
        raise UsageError(f'{name}: the trial marker takes only keywords, as in trial(tasks=["..."]).')
    return Scenario.read(
        {"name": name} | {key: value for each in reversed(marks) for key, value in each.kwargs.items()}, name
    )
