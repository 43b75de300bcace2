"""Gives each trial the mail that is sent from the start of its setup."""

import pytest

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.mail import open_inbox, watch_mail
from pytest_agentqa.plugin.preconditions import is_dataset_entry
from pytest_agentqa.plugin.runtime import CASE, runtime_of
from pytest_agentqa.tools.inbox.toolset import NO_MAILBOX


def pytest_runtest_setup(item: pytest.Item) -> None:
    if CASE in item.stash and not is_dataset_entry(item.stash[CASE]):
        watch_mail(item, needed=False)


def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    if is_dataset_entry(trial.case):
        return
    inbox = open_inbox(item, needed=False)
    if inbox.delivery:
        runtime_of(item.config).wait(inbox.begin)
    elif "inbox" in trial.case.scenario.tools:
        raise UsageError(NO_MAILBOX)
