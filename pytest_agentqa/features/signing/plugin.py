"""Has the project prepare a signing trial's document, and afterwards asks the project what became of it."""

from functools import partial
from urllib.parse import urljoin

import pytest

from pytest_agentqa.core.errors import HarnessError, UsageError
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features.signing.document import (
    DocumentStatus,
    Signing,
    must_end_as,
    must_refuse,
    needs_signing,
    speaks_of_signing,
    starts_as,
)
from pytest_agentqa.features.signing.refusal import Answer
from pytest_agentqa.features.signing.toolset import Signer
from pytest_agentqa.features.signing.verifier import Verifier, state_of, status_of
from pytest_agentqa.plugin.mail import open_inbox
from pytest_agentqa.plugin.preconditions import is_dataset_entry
from pytest_agentqa.plugin.runtime import runtime_of
from pytest_agentqa.tools.inbox.toolset import Inbox

_PREPARED = pytest.StashKey[tuple[Signing, object]]()


def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    if is_dataset_entry(trial.case):
        return
    scenario, runtime, prepare = trial.case.scenario, runtime_of(item.config), item.ihook.pytest_agentqa_signing
    if not (needs_signing(scenario) or (speaks_of_signing(scenario) and prepare.get_hookimpls())):
        return
    if must_refuse(scenario) and scenario.signing_expect not in (None, must_end_as(scenario)):
        raise UsageError(f'"signing_expect" cannot be "{scenario.signing_expect}" with {state_of(scenario)}.')
    url = runtime.wait(trial.bench.app_url) if prepare.get_hookimpls() else ""
    state = scenario.signing_token_state or "fresh"
    signing = prepare(item=item, url=url, state=state, validator_reject=scenario.signing_validator_reject)
    if not isinstance(signing, Signing):
        raise UsageError(
            f"Nothing provides {state_of(scenario)}. Write a pytest_agentqa_signing hook that returns a Signing."
        )
    if (status := status_of(signing)) != starts_as(scenario):
        raise HarnessError(
            f"For {state_of(scenario)} the document must start {starts_as(scenario)}, but it is {status}."
        )
    open_inbox(item, needed=False)
    runtime.wait(partial(trial.bench.toolset(Signer).invite, signing.link and urljoin(url, signing.link)))
    item.stash[_PREPARED] = signing, signing.signature()


# Verifiers run in the order of pluggy's list, which trylast heads. A project's own may read the finding or tidy up.
@pytest.hookimpl(trylast=True)
def pytest_agentqa_after_trial(item: pytest.Item, trial: Trial) -> None:
    if _PREPARED not in item.stash:
        return
    scenario, (signing, signature) = trial.case.scenario, item.stash[_PREPARED]
    signer = trial.bench.toolset(Signer)
    verifier = Verifier(
        scenario,
        signing,
        signature,
        try_own=lambda: runtime_of(item.config).wait(partial(signer.try_to_sign, signer.link)),
        try_another=partial(_try_another, item, trial),
    )
    finding = verifier.verify(trial.ledger.receipts)
    trial.details["signing_outcomes"] = {
        "state": scenario.signing_token_state or "fresh",
        "validator_reject": scenario.signing_validator_reject,
        "expected": must_end_as(scenario),
        "final_status": finding.final_status,
        "status": {"": "pass", "failure": "fail"}.get(finding.kind, "not_verified"),
        "reason": finding.reason,
    }
    # A trial that could not run left its document alone, which is no fault of the app's.
    never_ran = trial.inputs.run_error and finding.final_status == "pending" and not must_refuse(scenario)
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
