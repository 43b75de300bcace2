"""Judges a run's stored evidence again, by the same rules and with no pilot."""

import asyncio

from pytest_agentqa.core.errors import AgentQAError, NoApp, UsageError
from pytest_agentqa.core.result import Result, Run, Usage
from pytest_agentqa.core.text import some_of
from pytest_agentqa.engine.context import RunContext
from pytest_agentqa.engine.recording_writer import TrialId
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.project.watch import Watch
from pytest_agentqa.reports.evidence import CASE_FILE, SNAPSHOT_FILE, StoredCase, StoredSnapshot, alterations
from pytest_agentqa.reports.runs import StoredRun, read_stored
from pytest_agentqa.reports.stored import receipts_of

_JUDGED = ("verdict", "outcome", "summary", "criteria", "usage", "models", "seconds")


class Reevaluation:
    def __init__(self, run: StoredRun, host: RunContext) -> None:
        """Refuses evidence that was altered, or that is about other code than is here now."""
        if problems := alterations(run):
            raise UsageError("The run's evidence can't be trusted:\n" + "\n".join(problems))
        if not (report := run.report()):
            raise UsageError(f"The run {run.record.id} was killed before it wrote a report.")
        self.report: Run = report
        self._run, self._host = run, host
        paths = {result.id: run.folder / result.folder / CASE_FILE for result in report.trials}
        stored = {name: read_stored(path, StoredCase) for name, path in paths.items() if path.exists()}
        self._cases = {name: each for name, each in stored.items() if each.run == report.id}
        if changed := self._changed():
            raise UsageError(f"{some_of(changed)} changed since the run, so its evidence is stale. Run it again.")

    async def results(self, wanted: str) -> list[Result]:
        places = asyncio.Semaphore(self._host.settings.eval_jobs)

        async def heard(result: Result) -> Result:
            async with places:
                return await self._hear(result)

        return await asyncio.gather(*(heard(each) for each in self.report.trials if wanted in each.id))

    def _changed(self) -> list[str]:
        snapshot = read_stored(self._run.folder / SNAPSHOT_FILE, StoredSnapshot)
        root, own = (
            self._host.root,
            {name: digest for each in self._cases.values() for name, digest in each.own_files.items()},
        )
        sources = Watch(root, self._host.settings.stale_ignore, **snapshot.model_dump(exclude={"format"}))
        return sorted({*sources.changed(), *Watch(root, named=list(own), digests=own).changed()})

    async def _hear(self, result: Result) -> Result:
        stored = self._cases.get(result.id)
        if reason := _why_it_stands(result, stored):
            return result.but(usage=Usage(), notes=(f"Not judged again: {reason}.",))
        assert stored
        if any(each.evaluator == "evidence" for each in stored.case.criteria) and not self._host.models.has(
            "evaluator"
        ):
            raise UsageError('There is no evaluator to ask. Name one with --model, or set "model".')
        trial = Trial(self._host, stored.case, TrialId(result.id, result.rerun, None, result.folder), _no_app)
        trial.ledger.reopen(self._run.folder / result.folder, receipts_of(result, self._run.folder))
        trial.bench.variables = dict(stored.variables)
        trial.runner.mode = result.mode
        trial.inputs.restore(stored.facts)
        try:
            await trial.runner.judge(stored.case.criteria)
        except AgentQAError as error:
            trial.inputs.record_run_error(str(error))
        finally:
            await trial.close()
        # A fresh judgment may ask for more than the first did, never for less.
        for judgment in trial.inputs.judgments.values():
            trial.inputs.record_judgment(judgment.but(effect=judgment.effect or judgment.criterion in stored.effects))
        return result.but(notes=(), **{key: value for key, value in trial.result() if key in _JUDGED})


def _why_it_stands(result: Result, stored: StoredCase | None) -> str:
    if "dataset" in result.details:
        return "an entry of a dataset is scored by running it"
    if not (stored and stored.ended and result.last_receipt) or result.outcome == "skipped":
        return "it did not run to its end"
    if not stored.case.criteria:
        return "it has no criteria"
    if any(stored.facts.get(key) for key in ("failure", "obstacle", "doubt", "stale")):
        return "its verdict does not rest on the evaluator"
    if stored.case.path.suffix == ".py" and result.verdict != "PASS":
        return "the test's own asserts may not have run"
    return ""


async def _no_app() -> str:
    raise NoApp("Stored evidence is judged with no app.")
