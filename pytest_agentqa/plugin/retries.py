"""A replay that fails is run again, up to `retries` times. One that then passes is flaky."""

from collections.abc import Generator

import pytest

from pytest_agentqa.core.result import Result
from pytest_agentqa.plugin.run_again import after_conftests, run_again
from pytest_agentqa.plugin.running import attach
from pytest_agentqa.plugin.runtime import TRIAL, runtime_of

_RETRIED = pytest.StashKey[int]()
_FLAKY = "Flaky: it failed, and then passed when it was run again."


def pytest_collection_finish(session: pytest.Session) -> None:
    if runtime_of(session.config).settings.retries:
        after_conftests(session.config, _Retries())


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, tuple[str, dict[str, bool]]] | None:
    if getattr(report, "agentqa", {}).get("flaky") and report.passed:
        return "passed", "f", ("FLAKY", {"yellow": True})
    return None


class _Retries:
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        settings = runtime_of(item.config).settings
        failed = getattr(report, "agentqa", {})
        retried = item.stash.get(_RETRIED, 0)
        if (failed.get("mode"), failed.get("outcome")) != ("replay", "failed") or retried >= settings.retries:
            return report
        if settings.reproduce:
            return report
        trial, item.stash[_RETRIED] = item.stash[TRIAL], retried + 1
        call = run_again(item)
        if call.when != "call":
            item.stash[TRIAL] = trial
            return report
        # That comes through here too, and so makes the further attempts.
        last: pytest.TestReport = item.ihook.pytest_runtest_makereport(item=item, call=call)
        if not hasattr(last, "agentqa") or last.skipped:
            return report
        before, after = (getattr(attempt, "agentqa_earlier", ()) for attempt in (report, last))
        vars(last)["agentqa_earlier"] = [*before, failed, *after]
        result = Result.model_validate(vars(last)["agentqa"])
        if result.verdict == "PASS" and not result.flaky:
            result = result.but(flaky=True, summary=f"{_FLAKY} {result.summary}", notes=(_FLAKY, *result.notes))
            if settings.strict:
                result = result.but(outcome="failed")
                last.outcome, last.longrepr = "failed", f"{_FLAKY} Strict mode forbids that.\n\n{report.longrepr}"
            attach(item, last, result)
        return last
