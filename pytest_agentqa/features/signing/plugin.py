"""Has the project prepare a signing trial's document, and afterwards asks the project what became of it."""

from functools import partial
from urllib.parse import urljoin

import pytest

from pytest_agentqa.core.errors import HarnessError, UsageError
from pytest_agentqa.core.toolset import Toolset
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features.signing.document import (
    DocumentStatus,
    Signing,
    SigningKeys,
    must_end_as,
    needs_signing,
    speaks_of_signing,
)
from pytest_agentqa.features.signing.toolset import Signer
from pytest_agentqa.features.signing.verifier import Answer, Verifier, status_of
from pytest_agentqa.plugin.mail import open_inbox
from pytest_agentqa.plugin.runtime import CASE, RUNS_ALONE, VERIFIED_LATER, is_dataset_entry, runtime_of
from pytest_agentqa.tools.inbox.toolset import Inbox

_PREPARED = pytest.StashKey[tuple[Signing, object]]()


def pytest_agentqa_toolsets() -> list[type[Toolset]]:
    return [Signer]


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> None:
    for item in session.items:
        if case := item.stash.get(CASE, None):
            if needs_signing(case.scenario):
                item.stash[VERIFIED_LATER] = True
            if needs_signing(case.scenario) or speaks_of_signing(case.scenario):
                item.stash[RUNS_ALONE] = True  # It reads the shared inbox.


def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    if is_dataset_entry(trial.case):
        return
    scenario, runtime, prepare = trial.case.scenario, runtime_of(item.config), item.ihook.pytest_agentqa_signing
    if not (needs_signing(scenario) or (speaks_of_signing(scenario) and prepare.get_hookimpls())):
        return
    keys = scenario.get(SigningKeys)
    if keys.must_refuse and keys.signing_expect not in (None, keys.starts_as):
        raise UsageError(
            f'"signing_expect" cannot be "{keys.signing_expect}" with {keys.as_written}, '
            f"since the document must stay {keys.starts_as}. Remove one of the two."
        )
    url = runtime.wait(trial.bench.app_url) if prepare.get_hookimpls() else ""
    signing = prepare(item=item, url=url, state=keys.token_state, validator_reject=keys.signing_validator_reject)
    if not isinstance(signing, Signing):
        raise UsageError(
            f"Nothing provides {keys.as_written}. Write a pytest_agentqa_signing hook that returns a Signing."
        )
    if (status := status_of(signing)) != keys.starts_as:
        raise HarnessError(
            f"For {keys.as_written} the document must start {keys.starts_as}, but it is {status}. "
            "Fix the pytest_agentqa_signing hook."
        )
    open_inbox(item, needed=False)
    runtime.wait(partial(trial.bench.toolset(Signer).invite, signing.link and urljoin(url, signing.link)))
    item.stash[_PREPARED] = signing, signing.signature()


# Verifiers run in the order of pluggy's list, which trylast heads. A project's own may read the finding or tidy up.
@pytest.hookimpl(trylast=True)
def pytest_agentqa_after_trial(item: pytest.Item, trial: Trial) -> None:
    if _PREPARED not in item.stash:
        return
    signing, signature = item.stash[_PREPARED]
    keys, expected = trial.case.scenario.get(SigningKeys), must_end_as(trial.case.scenario)
    signer = trial.bench.toolset(Signer)
    verifier = Verifier(
        keys,
        expected,
        signing,
        signature,
        try_own=lambda: runtime_of(item.config).wait(partial(signer.try_to_sign, signer.link)),
        try_another=partial(_try_another, item, trial),
    )
    finding = verifier.verify(trial.ledger.receipts)
    trial.details["signing_outcomes"] = {
        "state": keys.token_state,
        "validator_reject": keys.signing_validator_reject,
        "expected": expected,
        "final_status": finding.final_status,
        "status": {"": "pass", "failure": "fail"}.get(finding.kind, "not_verified"),
        "reason": finding.reason,
    }
    # A trial that could not run left its document alone, which is no fault of the app's.
    never_ran = trial.inputs.run_error and finding.final_status == "pending" and not keys.must_refuse
    if finding.kind and not never_ran:
        inputs = trial.inputs
        record = {
            "failure": inputs.record_failure,
            "incomplete": inputs.record_incomplete,
            "run_error": inputs.record_run_error,
        }
        record[finding.kind](finding.reason)


def _try_another(item: pytest.Item, trial: Trial, validator_reject: bool) -> tuple[Answer, DocumentStatus] | None:
    runtime, signer = runtime_of(item.config), trial.bench.toolset(Signer)
    url = runtime.wait(trial.bench.app_url)
    runtime.wait(trial.bench.toolset(Inbox).begin)  # So that no earlier mail is taken for this document's.
    other = item.ihook.pytest_agentqa_signing(item=item, url=url, state="fresh", validator_reject=validator_reject)
    if not isinstance(other, Signing) or status_of(other) != "pending":
        return None
    link = urljoin(url, other.link) if other.link else runtime.wait(signer.next_link)
    return (runtime.wait(partial(signer.try_to_sign, link)), status_of(other)) if link else None
