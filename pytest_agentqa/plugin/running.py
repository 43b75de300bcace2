"""A trial's item from setup to report: its Result becomes pytest's outcome, and nothing turns an unproven one green."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_agentqa.core.errors import AgentQAError
from pytest_agentqa.core.result import CriterionResult, Outcome, Result, Verdict
from pytest_agentqa.core.text import clip, printable
from pytest_agentqa.engine.summary import could_not_run
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.handles import Handles, Unproven
from pytest_agentqa.plugin.runtime import CASE, TRIAL, begin_attempt, folder_of, runtime_of
from pytest_agentqa.reports.explaining import explanation, headline
from pytest_agentqa.reports.sidecars import properties


@dataclass
class _Call:
    ended: bool = False
    own_error: bool = False
    """The test's own code raised, and its traceback should be shown."""


_CALL = pytest.StashKey[_Call]()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if runtime_of(config).settings.reproduce:  # A trial may be pending because of the very bug that is reproduced.
        return
    for item in items:
        if CASE in item.stash and (pending := item.stash[CASE].scenario.pending):
            item.add_marker(pytest.mark.skip(reason=f"pending: {'not built yet' if pending is True else pending}"))


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    __tracebackhide__ = True
    item.stash[_CALL] = _Call()
    begin_attempt(item)
    prepared = TRIAL in item.stash  # It was started ahead of its turn.
    try:
        yield
        if CASE not in item.stash:
            return
        if prepared or TRIAL not in item.stash:  # Else a qa_* fixture has made it.
            item.addfinalizer(Handles(item).close)
        if not prepared:
            item.ihook.pytest_agentqa_before_trial(item=item, trial=item.stash[TRIAL])
    except AgentQAError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    __tracebackhide__ = True
    if CASE not in item.stash:
        return (yield)
    call = item.stash[_CALL]
    own_error = None
    try:
        yield
        runtime_of(item.config).wait(item.stash[TRIAL].prove)
    except (pytest.skip.Exception, pytest.xfail.Exception, pytest.exit.Exception):
        raise
    except (Exception, pytest.fail.Exception) as error:
        own_error = _record_error(item.stash[TRIAL], error)
    finally:
        call.ended = True
    trial = item.stash[TRIAL]  # Only now, since a ticket's pilot may have started it over.
    if own_error := run_verifiers(item, trial) or own_error:
        call.own_error = True
        raise own_error
    if not trial.passes:
        # Raised, and not only reported, so that no other plugin ever sees a pass.
        pytest.fail(headline(trial.result()), pytrace=False)
    return None


def run_verifiers(item: pytest.Item, trial: Trial) -> BaseException | None:
    """Returns the last error whose traceback is worth showing."""
    __tracebackhide__ = True
    own_error = None
    # One at a time, so that one verifier's failure does not keep the next from running.
    for verifier in item.ihook.pytest_agentqa_after_trial.get_hookimpls():
        try:
            verifier.function(*({"item": item, "trial": trial}[name] for name in verifier.argnames))
        except (Exception, pytest.fail.Exception) as error:
            own_error = _record_error(trial, error) or own_error
    return own_error


def _record_error(trial: Trial, error: BaseException) -> BaseException | None:
    """Returns the error if its traceback is worth showing."""
    if isinstance(error, AgentQAError):
        trial.inputs.record_run_error(str(error))
    elif isinstance(error, Unproven):
        pass
    elif trial.crashed_with(error):
        trial.inputs.record_run_error(_in_brief(trial, error))
        return error
    else:
        trial.inputs.record_failure(f"The test's own code failed: {_in_brief(trial, error)}")
        return error
    return None


def _in_brief(trial: Trial, error: BaseException) -> str:
    for name in trial.bench.settings.secrets:  # The test's own code can read them for itself.
        trial.bench.redactor.note_sent(trial.bench.environment.get(name, ""))
    return clip(trial.bench.redact(f"{type(error).__name__}: {error}"), 1000)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if CASE not in item.stash:
        return report
    if report.when == "setup":
        vars(report).update(agentqa_began=True, agentqa_folder=folder_of(item))
        if not report.passed:
            attach(item, report, _not_run(item, report))
    elif report.when == "call":
        trial, state = item.stash[TRIAL], item.stash[_CALL]
        ours = state.ended and not (
            call.excinfo and call.excinfo.errisinstance((pytest.skip.Exception, pytest.xfail.Exception))
        )
        if report.failed and not (call.excinfo and ours and not trial.passes):
            # A subtest, a unittest method, a strict xfail mark or another plugin has failed it.
            trial.inputs.record_failure(f"The test failed: {_reason(report)}")
            state.own_error = True
        if ours:
            _conclude(item, report, trial, own_error=state.own_error)
        elif state.ended:
            attach(item, report, _not_run(item, report))
    return report


def _conclude(item: pytest.Item, report: pytest.TestReport, trial: Trial, *, own_error: bool) -> None:
    result = runtime_of(item.config).wait(trial.conclude)
    if result.outcome == "failed" and report.skipped and hasattr(report, "wasxfail"):
        result = result.but(outcome="xfailed")  # The user's own xfail mark expects this.
    elif result.outcome == "xfailed":
        report.outcome, report.wasxfail = "skipped", headline(result)
    elif result.outcome != "passed":
        text = explanation(result, trial.ledger.receipts, with_code=item.config.getoption("verbose", 0) > 0)
        report.outcome = "failed"
        vars(report).pop("wasxfail", None)
        report.longrepr = f"{text}\n\n{report.longrepr}" if own_error and report.longrepr else text
        if result.outcome == "error":
            # pytest and junit call a failure an error only outside the call phase.
            report.when = "setup"
    attach(item, report, result)


def _not_run(item: pytest.Item, report: pytest.TestReport) -> Result:
    case = item.stash[CASE]
    reason = printable(runtime_of(item.config).redactor.text(_reason(report)))
    verdict: Verdict = "PENDING" if case.scenario.pending else "SKIPPED"
    outcome: Outcome = "xfailed" if hasattr(report, "wasxfail") else "skipped"
    if report.failed:
        verdict, outcome, reason = "NOT_VERIFIED", "error", could_not_run(reason)
    criteria = [
        CriterionResult(
            **criterion.model_dump(include={"id", "text", "source", "advisory", "opinion"}),
            verdict=verdict,
            reason="It was not run.",
        )
        for criterion in case.criteria
    ]
    return Result(
        id=item.nodeid,
        verdict=verdict,
        outcome=outcome,
        summary=reason,
        criteria=tuple(criteria),
        folder=folder_of(item),
        rerun=runtime_of(item.config).rerun(item),
    )


def _reason(report: pytest.TestReport) -> str:
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2].removeprefix("Skipped: ")
    crash = getattr(report.longrepr, "reprcrash", None)
    return clip(crash.message.removeprefix("Failed: ") if crash else str(report.longrepr), 2000)


def attach(item: pytest.Item, report: pytest.TestReport, result: Result) -> None:
    """As plain JSON, which pytest-xdist can carry."""
    vars(report)["agentqa"] = result.model_dump(mode="json")
    runtime = runtime_of(item.config)
    ours = properties(result, Path(runtime.worker["agentqa_out"]) if runtime.worker else runtime.out)
    item.user_properties[:] = [*(pair for pair in item.user_properties if not pair[0].startswith("agentqa.")), *ours]
    report.user_properties = list(item.user_properties)
