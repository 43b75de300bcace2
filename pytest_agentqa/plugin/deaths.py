"""What a trial saw while its browser or its served app was dying says nothing about a criterion."""

import pytest

from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.liveness import has_died
from pytest_agentqa.plugin.runtime import runtime_of
from pytest_agentqa.tools.browser.toolset import Browser


def pytest_agentqa_after_trial(item: pytest.Item, trial: Trial) -> None:
    if trial.passes:
        return
    runtime, app = runtime_of(item.config), trial.bench.guards.app_url
    if runtime.served and has_died(app):
        trial.inputs.record_interruption(f"The app at {app} stopped answering during the trial.")
        if runtime.served.log_tail:
            trial.notes.append(f"The app's log, {runtime.served.log}, ends:\n{runtime.served.log_tail}")
    for toolset in trial.bench.toolsets.values():
        if isinstance(toolset, Browser) and toolset.running:
            try:
                runtime.wait(toolset.running.session.ensure_alive)
            except HarnessError as error:
                trial.inputs.record_interruption(str(error))
