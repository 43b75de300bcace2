"""After a trial that did not pass: whether the app or the browser died, and what the served app logged."""

import pytest

from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.liveness import has_died
from pytest_agentqa.plugin.runtime import runtime_of
from pytest_agentqa.tools.browser.toolset import Browser


def pytest_agentqa_after_trial(item: pytest.Item, trial: Trial) -> None:
    """What a trial saw while either was dying says nothing about a criterion."""
    if trial.passes:
        return
    runtime, app = runtime_of(item.config), trial.bench.guards.app_url
    if server := runtime.served:
        died = has_died(app)
        if died:
            trial.inputs.record_interruption(f"The app at {app} stopped answering during the trial.")
        # The traceback of a 5xx is in the log.
        met_5xx = any(fault.startswith("5") for receipt in trial.ledger.receipts for fault in receipt.faults)
        if (died or met_5xx) and server.log_tail:
            trial.notes.append(f"The app's log, {server.log}, ends:\n{server.log_tail}")
    for toolset in trial.bench.toolsets.values():
        if isinstance(toolset, Browser) and toolset.running:
            try:
                runtime.wait(toolset.running.session.ensure_alive)
            except HarnessError as error:
                trial.inputs.record_interruption(str(error))
