"""Gives each trial the mail sent from the start of its setup, from the project's mailbox or our own SMTP sink."""

from functools import partial

import pytest

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.runtime import TRIAL, is_app_trial, is_dataset_entry, runtime_of
from pytest_agentqa.project.mail_sink import sink_of
from pytest_agentqa.tools.inbox.toolset import NO_MAILBOX, Delivery, Inbox

DELIVERY = pytest.StashKey[Delivery]()


def watch_mail(item: pytest.Item, *, needed: bool) -> None:
    """Mail counts as this test's from now on. Unless `needed`, only in a project that is set up for mail."""
    runtime = runtime_of(item.config)
    settings = runtime.settings
    if DELIVERY in item.stash:
        return
    if mailbox := item.ihook.pytest_agentqa_mailbox(item=item):
        item.stash[DELIVERY] = Delivery(mailbox)
    elif needed or settings.smtp_port or "{smtp_port}" in (settings.serve or ""):
        sink = runtime.wait(partial(sink_of, runtime.context.shared, settings))
        item.stash[DELIVERY] = Delivery(sink.messages.copy, sink.port)


def open_inbox(item: pytest.Item, *, needed: bool = True) -> Inbox:
    watch_mail(item, needed=needed)
    bench = item.stash[TRIAL].bench
    inbox = bench.toolset(Inbox)
    inbox.delivery = item.stash.get(DELIVERY, None)
    if inbox.delivery and inbox.delivery.port:
        bench.variables["smtp_port"] = str(inbox.delivery.port)
    return inbox


def pytest_runtest_setup(item: pytest.Item) -> None:
    if is_app_trial(item):
        watch_mail(item, needed=False)


def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    if is_dataset_entry(trial.case):
        return
    inbox = open_inbox(item, needed=False)
    if inbox.delivery:
        runtime_of(item.config).wait(inbox.begin)
    elif "inbox" in trial.case.scenario.tools:
        raise UsageError(NO_MAILBOX)
