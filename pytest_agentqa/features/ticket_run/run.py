"""In the turn of a ticket's first item, proves them all. The others find their trials done in their own turns."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue

import pytest

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.errors import AgentQAError, HarnessError, ToolError
from pytest_agentqa.core.result import Usage
from pytest_agentqa.engine import recordings
from pytest_agentqa.engine.briefing import render
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features.ticket_run.judging import as_one_case, judge_together
from pytest_agentqa.features.ticket_run.pilot import Attempt, TicketPilot
from pytest_agentqa.plugin.handles import trial_for
from pytest_agentqa.plugin.running import run_verifiers
from pytest_agentqa.plugin.runtime import CASE, SET_UP_BY, SUBFOLDER, TRIAL, runtime_of

_EXPLORATION = "exploration"
_STARTED_OVER = "started-over-"


class TicketRun:
    """A criterion that gets no check here is left to run alone in its own turn."""

    def __init__(self, items: list[pytest.Item]) -> None:
        self.seconds_each = 0.0
        self._first = items[0]
        self._items = {item.stash[CASE].criteria[0].id: item for item in items}
        self._runtime = runtime_of(self._first.config)
        self._show_progress = self._first.stash[TRIAL].toolbox.on_step
        self._trials: dict[str, Trial] = {}
        self._for_pytests_thread: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def prove(self) -> list[pytest.Item]:
        """Gives the items whose trials are done."""
        began, spare = time.monotonic(), self._spare_trial()
        # What recording its flows has cost stays in the run, whichever trial the first item ends with.
        prepared = self._first.stash[TRIAL].models
        spare.models.usage, prepared.usage = spare.models.usage + prepared.usage, Usage()
        pilot = TicketPilot(spare, self._begin)
        proving = self._runtime.start(partial(self._prove, pilot, spare))
        proving.add_done_callback(lambda _: self._for_pytests_thread.put(None))
        try:
            while job := self._for_pytests_thread.get():
                job()
            done = proving.result()
            for name, attempt in done.items():  # Some look at a trial's tools, which are closed before its turn.
                run_verifiers(self._items[name], attempt.trial)
        except BaseException:
            self._first.stash[TRIAL].models.usage += spare.models.usage
            raise
        finally:
            proving.cancel()
            for trial in (spare, *self._trials.values()):
                self._runtime.wait(trial.close)
        for name, trial in self._trials.items():
            if name not in done:
                self._set_aside(trial)
        if (first := self._first.stash[CASE].criteria[0].id) in self._trials and first not in done:
            # The trial that it came with has lost its folder to those.
            alone = self._first.stash[TRIAL] = self._new_trial(self._first, self._first.stash[CASE])
            self._first.addfinalizer(partial(self._runtime.wait, alone.close))
        self._hand_over(done, spare, pilot)
        self.seconds_each = (time.monotonic() - began) / (len(done) or 1)
        return [self._items[name] for name in done]

    async def _prove(self, pilot: TicketPilot, spare: Trial) -> dict[str, Attempt]:
        interruption = stopped = ""
        try:
            ending = await pilot.run(render("ticket_run.md.j2", max_steps=self._first.stash[CASE].scenario.max_steps))
            stopped, interruption = ending.why, ending.why if ending.unusable else ""
        except HarnessError as error:
            interruption = str(error)
        checked = _with_evidence(pilot)
        for attempt in checked.values():
            attempt.trial.inputs.record_interruption(interruption)
        await judge_together(list(checked.values()), spare)
        await self._look_again(pilot, checked, spare)
        checked = _with_evidence(pilot)
        for attempt in checked.values():
            trial = attempt.trial
            trial.runner.mode, trial.runner.pilot_stopped = "live", stopped
            trial.prove_with(partial(asyncio.sleep, 0), live=True)
            await trial.conclude_tools(passed=trial.passes)
        return checked

    async def _look_again(self, pilot: TicketPilot, checked: dict[str, Attempt], spare: Trial) -> None:
        """Only new evidence gets a new judgment."""
        missing = {name: why for attempt in checked.values() for name, why in attempt.trial.inputs.undecided().items()}
        if not missing:
            return
        before = {name: (attempt, len(attempt.receipts)) for name, attempt in pilot.attempts.items()}
        pilot.settled = checked.keys() - missing.keys()
        with suppress(HarnessError):
            await pilot.look_again(missing)
        changed = {
            name: attempt
            for name, attempt in _with_evidence(pilot).items()
            if name not in before or before[name][0] is not attempt or before[name][1] < len(attempt.receipts)
        }
        await judge_together(list(changed.values()), spare)

    def _hand_over(self, done: dict[str, Attempt], spare: Trial, pilot: TicketPilot) -> None:
        trials = [done[name].trial for name in self._items if name in done] or [self._first.stash[TRIAL]]
        for trial, share in zip(trials, spare.models.usage.split(len(trials)), strict=True):
            trial.models.usage += share
            trial.models.names |= spare.models.names
        if noticed := pilot.submit.findings()["details"].get("noticed"):
            trials[0].details["noticed"] = noticed
        for name, attempt in done.items():
            trial = self._items[name].stash[TRIAL] = attempt.trial
            assert trial.identity.recording
            if earlier := recordings.load(trial.identity.recording):
                trial.recording_writer.earlier = earlier
                trial.inputs.record_has_recording()

    def _spare_trial(self) -> Trial:
        case = as_one_case([item.stash[CASE] for item in self._items.values()])
        scenario, count = case.scenario, len(self._items)
        budgets = {key: getattr(scenario, key) * count for key in ("max_steps", "token_budget", "time_budget_seconds")}
        self._first.stash[SUBFOLDER] = _EXPLORATION
        try:
            spare = self._new_trial(self._first, case.but(scenario=scenario.but(**budgets)))
        finally:
            del self._first.stash[SUBFOLDER]
        spare.toolbox.on_step = self._show_progress
        return spare

    async def _begin(self, name: str) -> Trial:
        """Hooks and fixtures expect pytest's own thread."""
        begun: Future[Trial] = Future()

        def job() -> None:
            try:
                begun.set_result(self._start_over(name))
            except AgentQAError as error:
                begun.set_exception(ToolError(f"{name} could not begin. {error}"))

        self._for_pytests_thread.put(job)
        return await asyncio.wrap_future(begun)

    def _start_over(self, name: str) -> Trial:
        item = self._items[name]
        if earlier := self._trials.get(name):
            self._runtime.wait(earlier.close)
            self._set_aside(earlier)
        self._trials[name] = self._new_trial(item, item.stash[CASE])
        return self._trials[name]

    def _new_trial(self, item: pytest.Item, case: Case) -> Trial:
        own = item.stash.get(TRIAL, None)
        trial = item.stash[TRIAL] = trial_for(item, case, self._first)
        item.stash[SET_UP_BY] = self._first
        try:
            item.ihook.pytest_agentqa_before_trial(item=item, trial=trial)
        except BaseException:
            self._runtime.wait(trial.close)
            raise
        finally:
            del item.stash[TRIAL], item.stash[SET_UP_BY]
            if own:
                item.stash[TRIAL] = own
        return trial

    def _set_aside(self, trial: Trial) -> None:
        """Its evidence stays, in a folder of its own."""
        folder = trial.ledger.folder()
        aside = folder / f"{_STARTED_OVER}{len(list(folder.glob(f'{_STARTED_OVER}*'))) + 1}"
        aside.mkdir()
        for entry in filter(Path.exists, (folder / "receipts.jsonl", folder / "artifacts", folder / "flows")):
            entry.rename(aside / entry.name)


def _with_evidence(pilot: TicketPilot) -> dict[str, Attempt]:
    return {name: attempt for name, attempt in pilot.attempts.items() if attempt.has_evidence}
