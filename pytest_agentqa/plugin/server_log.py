"""A trial that met a 5xx and did not pass says what the served app logged, which is where its traceback is."""

import pytest

from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.runtime import runtime_of


def pytest_agentqa_after_trial(item: pytest.Item, trial: Trial) -> None:
    server = runtime_of(item.config).served
    broke = any(fault.startswith("5") for receipt in trial.ledger.receipts for fault in receipt.faults)
    if server and server.log_tail and broke and not trial.passes:
        trial.notes.append(f"The app's log, {server.log}, ends:\n{server.log_tail}")
