"""Has the project prepare a signing trial's document, and afterwards asks the project what became of it."""

from functools import partial
from typing import get_args
from urllib.parse import urljoin

import pytest

from pytest_agentqa.core.case import Scenario
from pytest_agentqa.core.errors import HarnessError, UsageError
from pytest_agentqa.core.signing import (
    DocumentStatus,
    Signing,
    must_end_as,
    must_refuse,
    needs_signing,
    speaks_of_signing,
    starts_as,
)
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.mail import open_inbox
from pytest_agentqa.plugin.preconditions import is_dataset_entry
from pytest_agentqa.plugin.runtime import runtime_of
from pytest_agentqa.tools.signing.toolset import Signer

_PREPARED = pytest.StashKey[tuple[Signing, object]]()


def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    if is_dataset_entry(trial.case):
        return
    scenario, runtime, prepare = trial.case.scenario, runtime_of(item.config), item.ihook.pytest_agentqa_signing
    if not (needs_signing(scenario) or (speaks_of_signing(scenario) and prepare.get_hookimpls())):
        return
    if must_refuse(scenario) and scenario.signing_expect not in (None, must_end_as(scenario)):
        raise UsageError(f'"signing_expect" cannot be "{scenario.signing_expect}" with {_state_of(scenario)}.')
    url = runtime.wait(trial.bench.app_url) if prepare.get_hookimpls() else ""
    state = scenario.signing_token_state or "fresh"
    signing = prepare(item=item, url=url, state=state, validator_reject=scenario.signing_validator_reject)
    if not isinstance(signing, Signing):
        raise UsageError(
            f"Nothing provides {_state_of(scenario)}. Write a pytest_agentqa_signing hook that returns a Signing."
        )
    if (status := _status_of(signing)) != starts_as(scenario):
        raise HarnessError(
            f"For {_state_of(scenario)} the document must start {starts_as(scenario)}, but it is {status}."
        )
    open_inbox(item, needed=False)
    runtime.wait(partial(trial.bench.toolset(Signer).invite, signing.link and urljoin(url, signing.link)))
    item.stash[_PREPARED] = signing, signing.signature()


def pytest_agentqa_after_trial(item: pytest.Item, trial: Trial) -> None:
    if _PREPARED not in item.stash:
        return
    scenario, (signing, signature) = trial.case.scenario, item.stash[_PREPARED]
    expected = must_end_as(scenario)

    def breach() -> str:
        status = _status_of(signing)
        # Whom the validator turns down may still decline.
        if status != expected and not (scenario.signing_validator_reject and status == "declined"):
            return f"With {_state_of(scenario)} the document must end {expected}, but it is {status}."
        return "The document was signed a second time." * (
            starts_as(scenario) == "signed" and signing.signature() != signature
        )

    if must_refuse(scenario) and not breach():
        signing.attempt()
        attempt = runtime_of(item.config).wait(trial.bench.toolset(Signer).try_to_sign)
        if attempt.status == "blocked":
            trial.establish(obstacle=f"A guard blocked the attempt to sign: {attempt.observed}")
    reason, status = breach(), _status_of(signing)
    trial.details["signing_outcomes"] = {
        "state": scenario.signing_token_state or "fresh",
        "validator_reject": scenario.signing_validator_reject,
        "expected": expected,
        "final_status": status,
        "status": "fail" if reason else "pass",
        "reason": reason,
    }
    # A trial that could not run left its document alone, which is no fault of the app's.
    if reason and (must_refuse(scenario) or status != "pending" or not trial.prover.facts.obstacle):
        trial.establish(failure=reason)


def _state_of(scenario: Scenario) -> str:
    state = f'signing_token_state = "{scenario.signing_token_state or "fresh"}"'
    return "signing_validator_reject" if scenario.signing_validator_reject else state


def _status_of(signing: Signing) -> DocumentStatus:
    if (status := signing.status()) not in get_args(DocumentStatus):
        raise UsageError(f"Signing.status returned {status!r}. Choose from: {', '.join(get_args(DocumentStatus))}.")
    return status
