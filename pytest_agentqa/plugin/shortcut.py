"""Reports an entry that passed ahead of its turn, with no setup, call and teardown, where nothing could tell.

Those phases would do nothing for it, and cost more than a quick entry does.
"""

import time
from typing import Literal

import pytest

from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.features.running import attach, verify

_PHASES: tuple[Literal["setup", "call", "teardown"], ...] = ("setup", "call", "teardown")
_HOOKS = (*(f"pytest_runtest_{each}" for each in (*_PHASES, "protocol", "makereport")), "pytest_agentqa_after_trial")
# The last two are installed with us. They edit a report's extras, traceback and output, and such an entry has none.
_INDIFFERENT = ("_pytest", "pytest_agentqa", "pytest_html", "huggingface_hub")
_UNWATCHED = pytest.StashKey[bool]()


def has_empty_phases(item: pytest.Function, nextitem: pytest.Item | None) -> bool:
    """The last item of a file has its teardown to do."""
    file, fixtures = item.parent, item._fixtureinfo.name2fixturedefs.values()
    if not (file and nextitem and nextitem.parent is file) or any(each[-1].scope == "function" for each in fixtures):
        return False
    if _UNWATCHED not in file.stash:
        hooks = (each.function for name in _HOOKS for each in getattr(item.ihook, name).get_hookimpls())
        packages = {(getattr(each, "__module__", None) or "").partition(".")[0] for each in hooks}
        file.stash[_UNWATCHED] = packages.issubset(_INDIFFERENT) and not item.config.getoption("setupshow", False)
    return file.stash[_UNWATCHED]


def report_if_passed(item: pytest.Item, trial: Trial, seconds: float) -> bool:
    """Any other outcome is left to pytest's phases."""
    verify(item, trial)
    if (result := trial.result()).outcome != "passed":
        return False
    hook, keywords, now = item.ihook, dict.fromkeys(item.keywords, 1), time.time()
    hook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for when in _PHASES:
        report = pytest.TestReport(item.nodeid, item.location, keywords, "passed", None, when, start=now, stop=now)  # type: ignore[arg-type]
        report.user_properties = list(item.user_properties)
        if when == "call":
            report.duration = seconds
            attach(item, report, result)
        hook.pytest_runtest_logreport(report=report)
    hook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
