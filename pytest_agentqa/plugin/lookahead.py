"""Entries of datasets, and trials under --agent-qa-jobs, start ahead of their turn and are reported in order."""

import asyncio
import threading
import time
from collections.abc import Generator
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

import pytest

from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.collection import CaseFile
from pytest_agentqa.plugin.handles import url_from_fixtures
from pytest_agentqa.plugin.preconditions import has_setup_of_its_own, is_dataset_entry, must_run_alone
from pytest_agentqa.plugin.printed import OutputRouter, Printed
from pytest_agentqa.plugin.runtime import CASE, TRIAL, runtime_of

_SHARES = pytest.StashKey[list[object] | None]()
# For each job: how few may be under way before more are started, and how many. An ended trial holds its pages.
_REACH = {"entry": (8, 16), "trial": (2, 2)}
_HEAD_START_SECONDS = 0.1


@dataclass
class _Started:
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


async def _prove_all(batch: list[_Started], slots: asyncio.Semaphore) -> None:
    await asyncio.gather(*(each.prove(slots) for each in batch))


def pytest_configure(config: pytest.Config) -> None:
    # A worker of pytest-xdist does not know which items will be its own.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Lookahead(config), "agentqa.lookahead")


class Lookahead:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._runtime = runtime_of(config)
        self._router = OutputRouter(config)
        self._started: dict[pytest.Item, _Started] = {}
        self._batches: list[futures.Future[None]] = []
        self._slots: dict[int, asyncio.Semaphore] = {}
        self._places: dict[pytest.Item, int] = {}
        self._next = 0
        self._unprepared: pytest.Item | None = None
        self._current: pytest.Item | None = None

    def pytest_runtest_call(self, item: pytest.Item) -> None:
        if (jobs := self._jobs(item)) == 1:
            return
        self._current = item
        batch = []
        if item not in self._started:
            if self._shares(item) is None:
                return
            self._places = self._places or {each: at for at, each in enumerate(item.session.items)}
            self._next = self._places.get(item, len(self._places)) + 1
            self._router.connect()
            batch.append(self._queue(item))
        least, most = _REACH[_kind(item)]
        try:
            if len(self._started) < least * jobs:
                while len(self._started) < most * jobs and self._follow(item, batch):
                    self._next += 1
        finally:
            self._launch(batch, jobs)
        self._started[item].wait()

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
        self._abandon(list(self._started) if ending else [item] * (item in self._started), item)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Generator[None]:
        self._abandon(list(self._started), self._current)  # After Ctrl-C, it is still to be reported.
        self._router.disconnect()
        return (yield)

    def _jobs(self, item: pytest.Item) -> int:
        settings = self._runtime.settings
        if not isinstance(item.parent, CaseFile):
            return 1
        if _kind(item) == "entry":
            return settings.eval_jobs
        return settings.jobs

    def _follow(self, current: pytest.Item, batch: list[_Started]) -> bool:
        """Adds the next item to the batch, if all that it needs is set up for the current one."""
        items = current.session.items
        if self._next >= len(items) or (item := items[self._next]) is self._unprepared:
            return False
        if item in self._started:  # The current one is being run again.
            return True
        if not isinstance(item.parent, CaseFile) or _kind(item) != _kind(current):
            return False
        if (shares := self._shares(item)) is None or shares != self._shares(current):
            return False
        trial = item.stash[TRIAL] = self._runtime.new_trial(item, item.stash[CASE], url_from_fixtures(current))
        try:
            item.ihook.pytest_agentqa_before_trial(item=item, trial=trial)
        except (Exception, pytest.fail.Exception, pytest.skip.Exception):
            # It is prepared again in its own turn, where pytest can report this.
            self._unprepared = item
            self._close(item)
            return False
        batch.append(self._queue(item))
        return True

    def _queue(self, item: pytest.Item) -> _Started:
        started = self._started[item] = _Started(item.stash[TRIAL])
        return started

    def _launch(self, batch: list[_Started], jobs: int) -> None:
        """Quick entries get to end while this thread sleeps: taking turns with it would cost more than they do."""
        if batch:
            slots = self._slots.setdefault(jobs, asyncio.Semaphore(jobs))
            proving = self._runtime.start(partial(_prove_all, batch, slots))
            self._batches = [*(each for each in self._batches if not each.done()), proving]
            futures.wait([proving], _HEAD_START_SECONDS * (len(batch) > jobs))

    def _shares(self, item: pytest.Item) -> list[object] | None:
        """What an item must have in common with those that run beside it. None: it runs alone."""
        if _SHARES not in item.stash:
            item.stash[_SHARES] = None if hasattr(item, "callspec") or must_run_alone(item) else self._needs(item)
        return item.stash[_SHARES]

    def _needs(self, item: pytest.Item) -> list[object] | None:
        assert isinstance(item, pytest.Function)
        fixtures = item._fixtureinfo.name2fixturedefs
        # It may say where the app is, though no item asks for it.
        if _kind(item) == "trial" and (base_url := item.session._fixturemanager.getfixturedefs("base_url", item)):
            fixtures = fixtures | {"base_url": base_url}
        asked = {name for mark in item.iter_markers("usefixtures") for name in mark.args}
        needed = {name: each[-1] for name, each in fixtures.items() if self._is_needed(each[-1].func, name in asked)}
        # pytest-django empties the database after each test that has its server.
        if has_setup_of_its_own(item, fixtures.keys() - needed.keys()) or "live_server" in item.fixturenames:
            return None
        shares: list[object] = [item.parent] * (_kind(item) == "entry")
        for fixture in needed.values():
            if fixture.scope in ("function", "class"):
                return None
            shares += [fixture] if fixture.scope == "session" else [fixture, item.parent]
        return shares

    def _is_needed(self, fixture: object, asked: bool) -> bool:
        package = getattr(fixture, "__module__", "").partition(".")[0]
        return package != "pytest_agentqa" and (asked or package not in self._installed_plugins)

    @cached_property
    def _installed_plugins(self) -> set[str]:
        """Their autouse fixtures, such as pytest-django's, and what those use, are on every item, needed or not."""
        plugins = self._config.pluginmanager.list_plugin_distinfo()
        return {"_pytest"} | {getattr(plugin, "__name__", "").partition(".")[0] for plugin, _ in plugins}

    def _abandon(self, items: list[pytest.Item], current: pytest.Item | None) -> None:
        for item in items:  # All of them first, or a freed slot would start the next.
            self._started.pop(item).abandoned = True
        for item in items:
            self._runtime.wait(item.stash[TRIAL].close) if item is current else self._close(item)

    def _close(self, item: pytest.Item) -> None:
        self._runtime.wait(item.stash[TRIAL].close)
        del item.stash[TRIAL]


def _kind(item: pytest.Item) -> str:
    return "entry" if is_dataset_entry(item.stash[CASE]) else "trial"
