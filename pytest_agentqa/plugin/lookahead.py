"""Entries of datasets, replays that only read, and trials under --agent-qa-jobs start ahead of their turn.

They are reported in order, and none starts ahead of an item that runs alone, so each sees what it would have in turn.
"""

import asyncio
import math
import shutil
import threading
import time
from collections.abc import Generator
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import pytest

from pytest_agentqa.core.settings import ANONYMOUS
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin import second_attempts
from pytest_agentqa.plugin.collection import CaseFile
from pytest_agentqa.plugin.handles import trial_for
from pytest_agentqa.plugin.item_setup import kind_of, personas_of, shared_setup
from pytest_agentqa.plugin.printed import OutputRouter, Printed
from pytest_agentqa.plugin.reading_replays import default_jobs, only_reads
from pytest_agentqa.plugin.runtime import CASE, IN_TICKET_RUN, RUNS_ALONE, TRIAL, runtime_of

# How many may be started ahead for each job. Fewer trials, since one that has ended still holds its pages.
_AHEAD_PER_JOB = {"entry": 16, "trial": 2}
# Each costs the work that was started, so after this many the rest of the replays run one at a time.
_MOST_SECOND_ATTEMPTS = 3


@dataclass
class _Started:
    """A trial that was started before its item's turn, or in it."""

    trial: Trial
    printed: Printed = field(default_factory=Printed)
    queued: float = field(default_factory=time.monotonic)
    over: threading.Event = field(default_factory=threading.Event)
    abandoned: bool = False
    ended: float = 0
    seconds: float = 0

    async def prove(self, slots: asyncio.Semaphore) -> None:
        async with slots:
            began = time.monotonic()
            self.trial.discount(began - self.queued)
            # An error is raised again in the item's own turn.
            with self.printed.collecting(), suppress(BaseException):
                if not self.abandoned:
                    await self.trial.prove()
        self.ended = time.monotonic()
        self.seconds = self.ended - began
        self.over.set()

    def wait(self) -> None:
        self.over.wait()
        ended, self.ended = self.ended, time.monotonic()
        self.trial.discount(self.ended - ended)


def pytest_configure(config: pytest.Config) -> None:
    # A worker of pytest-xdist does not know which items will be its own.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Lookahead(config), "agentqa.lookahead")


class Lookahead:
    """In an item's turn, starts the items after it that need no other setup, and waits for its own."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._runtime = runtime_of(config)
        self._router = OutputRouter(config)
        self._started: dict[pytest.Item, _Started] = {}
        self._proving: set[futures.Future[None]] = set()
        self._slots: dict[int, asyncio.Semaphore] = {}
        self._places: dict[pytest.Item, int] = {}
        self._next = 0
        self._unprepared: pytest.Item | None = None
        self._current: pytest.Item | None = None
        self._second_attempts = 0
        self._logged_in = {ANONYMOUS}

    def pytest_runtest_call(self, item: pytest.Item) -> None:
        if CASE in item.stash:
            self._logged_in |= personas_of(item)
        if (jobs := self._jobs(item)) == 1 or RUNS_ALONE in item.stash or IN_TICKET_RUN in item.stash:
            return
        self._current = item
        if item not in self._started:
            if shared_setup(item) is None:
                return
            self._places = self._places or {other: at for at, other in enumerate(item.session.items)}
            self._next = self._places.get(item, len(self._places)) + 1
            if self._is_by_default(item) and not self._next_to_start(item):
                return
            self._router.connect()
            self._start(item)
        while len(self._started) < _AHEAD_PER_JOB[kind_of(item)] * jobs and self._start_next(item):
            self._next += 1
        self._started[item].wait()
        if self._is_by_default(item) and second_attempts.needs_another(item.stash[TRIAL]):
            self._make_way_for(item)
            second_attempts.begin_again(item)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if getattr(report, "agentqa", {}).get("flaky"):  # No later failure gets a second attempt unasked.
            self._second_attempts = _MOST_SECOND_ATTEMPTS

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if call.when == "call" and item in self._started and self._started[item].ended:
            started = self._started.pop(item)
            call.duration = started.seconds
            for name, text in started.printed.sections():
                item.add_report_section("call", name, text)
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        ending = nextitem is None or item.session.shouldfail or item.session.shouldstop
        if ending:
            self._abandon(list(self._started), item)
        elif item in self._started:
            self._abandon([item], item)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Generator[None]:
        self._abandon(list(self._started), self._current)  # After Ctrl-C, it is still to be reported.
        self._router.disconnect()
        return (yield)

    def _jobs(self, item: pytest.Item) -> int:
        settings = self._runtime.settings
        if not isinstance(item.parent, CaseFile):
            return 1
        if kind_of(item) == "entry":
            return settings.eval_jobs
        if settings.jobs:
            return settings.jobs
        is_in_time = item in self._started or self._second_attempts < _MOST_SECOND_ATTEMPTS
        return default_jobs() if is_in_time and only_reads(item) else 1

    def _is_by_default(self, item: pytest.Item) -> bool:
        """Nobody has said that trials may share the app."""
        return kind_of(item) == "trial" and not self._runtime.settings.jobs

    def _next_to_start(self, current: pytest.Item) -> pytest.Item | None:
        """The next item, if all that it needs is set up for the current one."""
        items = current.session.items
        if self._next >= len(items) or (item := items[self._next]) is self._unprepared:
            return None
        if self._jobs(item) == 1 or IN_TICKET_RUN in item.stash or kind_of(item) != kind_of(current):
            return None
        if self._is_by_default(item) and not personas_of(item) <= self._logged_in:  # A login is a write.
            return None
        shares = shared_setup(item)
        return item if shares is not None and shares == shared_setup(current) else None

    def _start_next(self, current: pytest.Item) -> bool:
        if not (item := self._next_to_start(current)):
            return False
        if item in self._started:  # The current one is being run again.
            return True
        trial = item.stash[TRIAL] = trial_for(item, item.stash[CASE], current)
        try:
            item.ihook.pytest_agentqa_before_trial(item=item, trial=trial)
        except (Exception, pytest.fail.Exception, pytest.skip.Exception):
            # It is prepared again in its own turn, where pytest can report this.
            self._unprepared = item
            self._close(item)
            return False
        self._start(item)
        return True

    def _start(self, item: pytest.Item) -> None:
        started = self._started[item] = _Started(item.stash[TRIAL])
        started.trial.bench.guards.beside_others = self._is_by_default(item)
        jobs = self._jobs(item)
        proving = self._runtime.start(partial(started.prove, self._slots.setdefault(jobs, asyncio.Semaphore(jobs))))
        self._proving.add(proving)  # The loop keeps only a weak reference to a task.
        proving.add_done_callback(self._proving.discard)

    def _make_way_for(self, current: pytest.Item) -> None:
        """Those after it start over, since it may yet write. A failure among them is kept, unless it surely will."""
        self._second_attempts += 1
        ahead, self._started = self._started, {}
        for started in ahead.values():
            started.abandoned = True
        ended = {item for item, started in ahead.items() if started.over.is_set() and started.trial.ended < math.inf}
        will_write = current.stash[TRIAL].bench.guards.first_write
        for item, started in ahead.items():
            if item is current:
                second_attempts.set_aside(item)
            elif item in ended and not will_write and second_attempts.needs_another(started.trial):
                second_attempts.set_aside(item)
                del item.stash[TRIAL]
            else:
                self._close(item)
                shutil.rmtree(started.trial.ledger.folder(), ignore_errors=True)

    def _abandon(self, items: list[pytest.Item], current: pytest.Item | None) -> None:
        for item in items:  # All of them first, or a freed slot would start the next.
            self._started.pop(item).abandoned = True
        for item in items:
            if item is current:
                self._runtime.wait(item.stash[TRIAL].close)
            else:
                self._close(item)

    def _close(self, item: pytest.Item) -> None:
        self._runtime.wait(item.stash[TRIAL].close)
        del item.stash[TRIAL]
