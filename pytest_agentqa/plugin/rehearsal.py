"""A new or healed recording is replayed once before it is saved, and the pilot gets one chance to fix it."""

from collections.abc import Generator

import pytest

from pytest_agentqa.core.result import Result, Usage
from pytest_agentqa.core.text import clip
from pytest_agentqa.engine.recording_writer import Draft
from pytest_agentqa.engine.rehearsal import Rehearsal, SecondTry
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.run_again import after_conftests, run_unreported
from pytest_agentqa.plugin.running import attach
from pytest_agentqa.plugin.runtime import TRIAL, runtime_of

_NEEDS_FRESH_DATA = (
    "It uses up its starting data, so it is saved as needing fresh data. "
    'Before each run, restore that data with a fixture, or with "reset" and --agent-qa-fresh-db.'
)
_UNSTEADY = (
    "It was not recorded: its checks held again in the rehearsal, but the app behaved differently, which may be a bug "
    'that comes and goes. If it is harmless, list it in "ignore_errors".'
)


def pytest_collection_finish(session: pytest.Session) -> None:
    after_conftests(session.config, _Rehearsals())


class _Rehearsals:
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        trial = item.stash.get(TRIAL, None)
        if call.when == "call" and trial and (draft := trial.recording_writer.take_draft()):
            result, saving = Result.model_validate(vars(report)["agentqa"]), _Saving(item, trial)
            notes = tuple(map(trial.bench.clean, saving.rehearse_and_save(draft)))
            attach(item, report, result.but(notes=(*result.notes, *notes), usage=result.usage + saving.usage))
        return report


class _Saving:
    """Whatever comes of it, the item keeps the verdict that it earned."""

    def __init__(self, item: pytest.Item, trial: Trial) -> None:
        self.usage = Usage()
        self._item = item
        self._writer = trial.recording_writer
        self._runtime = runtime_of(item.config)

    def rehearse_and_save(self, draft: Draft) -> list[str]:
        """Returns what to tell the user."""
        first = self._rehearse(draft, "rehearsal")
        if not first.played:  # A new flow may have failed its first replay, and then gets its second try.
            first = self._rehearse(draft, "rehearsal-again")
        if first.passed:
            return self._save(first.draft, *first.notes)
        if not first.played:
            return self._save(draft, f"It could not be rehearsed: {first.problem}")
        if first.app_is_unsteady:
            return [f"{_UNSTEADY} {first.problem}"]
        second_try = SecondTry(draft, first.problem)
        if fixed := self._try_again(second_try):
            second = self._rehearse(fixed, "second-rehearsal")
            if second.passed:
                note = f"The pilot recorded it again, as its first rehearsal failed: {first.problem}"
                return self._save(second.draft, note, *second.notes)
        # After a reset, the data was as fresh as it gets.
        used_up = second_try.data_is_used_up or (draft.changes_data and second_try.was_judged and not fixed)
        if used_up and not self._runtime.settings.fresh_db:
            why = f"Its rehearsal ended with: {first.problem}"
            return self._save(draft.but(needs_fresh_data=True), f"{_NEEDS_FRESH_DATA} {why}")
        return [
            f"It was not recorded, as its rehearsal failed: {first.problem}\n"
            f'Say in the tasks what stays the same from run to run. To save it untested, set "rehearse = false".'
        ]

    def _rehearse(self, draft: Draft, name: str) -> Rehearsal:
        rehearsal = Rehearsal(draft)
        trial, error = run_unreported(self._item, name, rehearsal.prepare)
        if not rehearsal.played:
            rehearsal.problem = clip((trial and trial.inputs.run_error) or error, 500)
        self._conclude(trial)
        return rehearsal

    def _try_again(self, second_try: SecondTry) -> Draft | None:
        trial, error = run_unreported(self._item, "second-try", second_try.prepare)
        self._conclude(trial)
        return trial.recording_writer.take_draft() if trial and not error else None

    def _conclude(self, trial: Trial | None) -> None:
        if trial:
            self.usage += self._runtime.wait(trial.conclude).usage

    def _save(self, draft: Draft, *notes: str) -> list[str]:
        try:
            return [*self._writer.save(draft), *notes]
        except OSError as error:
            return [f"The recording could not be written: {error}. A copy is in {draft.file}"]
