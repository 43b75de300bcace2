"""Reports an entry that passed ahead of its turn, with no setup, call and teardown, where nothing could tell.

Those phases would do nothing for it, and cost more than a quick entry does.
"""

import time
from typing import Literal

import pytest

from pytest_agentqa.core.result import Result
from pytest_agentqa.plugin.features.running import attach
from pytest_agentqa.plugin.onlookers import has_onlookers
from pytest_agentqa.plugin.preconditions import has_setup_of_its_own

_PHASES: tuple[Literal["setup", "call", "teardown"], ...] = ("setup", "call", "teardown")
_HOOKS = (
    *(f"pytest_runtest_{each}" for each in (*_PHASES, "protocol", "makereport")),
    "pytest_pyfunc_call",
    "pytest_agentqa_before_trial",
    "pytest_agentqa_after_trial",
)
_METHODS = ("setup", "runtest", "teardown")
_OBSERVED = pytest.StashKey[bool]()


def has_empty_phases(item: pytest.Item, nextitem: pytest.Item | None) -> bool:
    """The last item of a file has its teardown to do."""
    file = item.parent
    if not (type(item) is pytest.Function and isinstance(file, pytest.Module) and nextitem and nextitem.parent is file):
        return False
    if _OBSERVED not in file.stash:
        file.stash[_OBSERVED] = has_onlookers(file, _HOOKS) or item.config.getoption("setupshow", False)
    return not (file.stash[_OBSERVED] or has_setup_of_its_own(item) or _was_altered(item, file))


def _was_altered(item: pytest.Function, file: pytest.Module) -> bool:
    """A collection hook may have given it another body, or other methods."""
    return item.obj is not vars(file.obj).get(item.name) or not vars(item).keys().isdisjoint(_METHODS)


def report_pass(item: pytest.Item, result: Result, seconds: float) -> None:
    hook, now = item.ihook, time.time()
    keywords: dict[str, Literal[1]] = dict.fromkeys(item.keywords, 1)
    hook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for when in _PHASES:
        report = pytest.TestReport(item.nodeid, item.location, keywords, "passed", None, when, start=now, stop=now)
        report.user_properties = list(item.user_properties)
        if when == "setup":
            vars(report)["agentqa_began"] = True
        elif when == "call":
            report.duration = seconds
            attach(item, report, result)
        hook.pytest_runtest_logreport(report=report)
    hook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
