"""`agentqa evaluate`: judges a run's stored evidence again, by the same rules and with no pilot."""

import asyncio
import time
from datetime import datetime
from functools import partial

import click

from pytest_agentqa.cli.project import project_root, require_own_evaluator
from pytest_agentqa.cli.runs import show_verdicts
from pytest_agentqa.cli.with_pytest import with_runtime
from pytest_agentqa.core.errors import AgentQAError, NoApp, UsageError
from pytest_agentqa.core.result import Result, Run, Usage, overall
from pytest_agentqa.core.text import plural, some_of
from pytest_agentqa.engine.context import RunContext
from pytest_agentqa.engine.recording_writer import TrialId
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.files import about_file, write_whole
from pytest_agentqa.plugin.runtime import Runtime
from pytest_agentqa.project.watch import Watch
from pytest_agentqa.reports.evidence import (
    CASE_FILE,
    SNAPSHOT_FILE,
    StoredCase,
    StoredSnapshot,
    alterations,
    evaluation_path,
    evaluations_of,
)
from pytest_agentqa.reports.runs import StoredRun, find_run, read_stored, receipts_of
from pytest_agentqa.reports.wording import needs_attention, tally

_JUDGED = ("verdict", "outcome", "summary", "criteria", "usage", "models", "seconds")


@click.command()
@click.argument("name", metavar="[RUN]", required=False)
@click.option("--model", help="The evaluator, in place of the configured one.")
@click.option("-k", "wanted", default="", metavar="TEXT", help="Only the trials whose id holds this.")
def evaluate_command(name: str | None, model: str | None, wanted: str) -> None:
    """Judge a run's stored evidence again, with no pilot and no app. Earlier verdicts are kept and shown."""
    run = find_run(project_root(), name)
    report, evaluation = _judge(run, model, wanted)
    number = max(evaluations_of(run), default=0) + 1
    with about_file(path := evaluation_path(run, number)):
        write_whole(path, evaluation.model_dump_json(indent=2) + "\n")

    evaluations, judged = evaluations_of(run), {result.id for result in evaluation.trials}
    show_verdicts([result for result in report.trials if result.id in judged], evaluations)
    click.echo(f"Evaluation {number}: {tally(evaluation.trials)}; {evaluation.usage.tokens:,} tokens")
    runs = (report, *evaluations.values())
    verdicts = [result.verdict for judging in runs for result in judging.trials if result.id in judged]
    if evaluation.verdict == "PASS" and "FAIL" in verdicts:
        raise click.ClickException("The same evidence was judged FAIL before, and asking again does not undo that.")
    if not wanted and (unrun := (run.record.trials or 0) - len(report.trials)) > 0:
        raise click.ClickException(f"The run stopped early, so there is no evidence for {plural(unrun, 'trial')}.")
    raise SystemExit(int(evaluation.verdict != "PASS" or bool(needs_attention(evaluation.trials))))


def _judge(run: StoredRun, model: str | None, wanted: str) -> tuple[Run, Run]:
    def judge_again(runtime: Runtime) -> tuple[Run, list[Result]]:
        require_own_evaluator(runtime.settings)
        reevaluation = Reevaluation(run, runtime.context)
        return reevaluation.report, runtime.wait(partial(reevaluation.results, wanted))

    started, clock = datetime.now().astimezone(), time.monotonic()
    options = [f"--agent-qa-evaluator-model={model}"] if model else []
    report, results = with_runtime(judge_again, ["--agent-qa-mode=auto", *options])
    if not results:
        raise UsageError(f'No trial of the run {run.record.id} has "{wanted}" in its id. `agentqa status` lists them.')
    return report, Run(
        id=run.record.id,
        started=started.isoformat(timespec="seconds"),
        seconds=round(time.monotonic() - clock, 3),
        verdict=overall(results),
        usage=Usage.total(result.usage for result in results),
        trials=tuple(results),
    )


class Reevaluation:
    """Puts each stored trial of a run before the evaluator again."""

    def __init__(self, run: StoredRun, context: RunContext) -> None:
        """Refuses evidence that was altered, or that is about other code than is here now."""
        if problems := alterations(run):
            raise UsageError("The run's evidence was altered, so run its trials again:\n" + "\n".join(problems))
        if not (report := run.report()):
            raise UsageError(f"The run {run.record.id} was killed before it wrote a report. Run its trials again.")
        self.report: Run = report
        self._run, self._context = run, context
        paths = {result.id: run.folder / result.folder / CASE_FILE for result in report.trials}
        stored = {name: read_stored(path, StoredCase) for name, path in paths.items() if path.exists()}
        self._cases = {name: case for name, case in stored.items() if case.run == report.id}
        if changed := self._changed():
            raise UsageError(f"{some_of(changed)} changed since the run, so its evidence is stale. Run it again.")

    async def results(self, wanted: str) -> list[Result]:
        slots = asyncio.Semaphore(self._context.settings.eval_jobs)

        async def judged_in_turn(result: Result) -> Result:
            async with slots:
                return await self._judge_again(result)

        return await asyncio.gather(*(judged_in_turn(result) for result in self.report.trials if wanted in result.id))

    def _changed(self) -> list[str]:
        snapshot = read_stored(self._run.folder / SNAPSHOT_FILE, StoredSnapshot)
        root = self._context.root
        own = {name: digest for stored in self._cases.values() for name, digest in stored.own_files.items()}
        sources = Watch(root, self._context.settings.stale_ignore, **snapshot.model_dump(exclude={"format"}))
        return sorted({*sources.changed(), *Watch(root, named=list(own), digests=own).changed()})

    async def _judge_again(self, result: Result) -> Result:
        stored = self._cases.get(result.id)
        if reason := _why_not_judged_again(result, stored):
            return result.but(usage=Usage(), notes=(f"Not judged again: {reason}.",))
        assert stored
        needs_model = any(criterion.evaluator == "evidence" for criterion in stored.case.criteria)
        if needs_model and not self._context.models.has("evaluator"):
            raise UsageError('There is no evaluator to ask. Name one with --model, or set "model".')
        trial = Trial(self._context, stored.case, TrialId(result.id, result.rerun, None, result.folder), _no_app)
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


def _why_not_judged_again(result: Result, stored: StoredCase | None) -> str:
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
