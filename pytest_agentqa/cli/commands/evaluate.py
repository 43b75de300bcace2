import time
from datetime import datetime
from functools import partial

import click

from pytest_agentqa.cli.project import project_root, require_own_evaluator
from pytest_agentqa.cli.reevaluation import Reevaluation
from pytest_agentqa.cli.verdicts import show_verdicts
from pytest_agentqa.cli.with_pytest import with_runtime
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.result import Result, Run, Usage, overall
from pytest_agentqa.core.text import plural
from pytest_agentqa.files import about_file, write_whole
from pytest_agentqa.plugin.runtime import Runtime
from pytest_agentqa.reports.evidence import evaluation_path, evaluations_of
from pytest_agentqa.reports.runs import StoredRun, find_run
from pytest_agentqa.reports.wording import needs_attention, tally


@click.command()
@click.argument("name", metavar="[RUN]", required=False)
@click.option("--model", help="The evaluator, in place of the configured one.")
@click.option("-k", "wanted", default="", metavar="TEXT", help="Only the trials whose id holds this.")
def command(name: str | None, model: str | None, wanted: str) -> None:
    """Judge a run's stored evidence again, with no pilot and no app. Earlier verdicts are kept and shown."""
    run = find_run(project_root(), name)
    report, evaluation = _judge(run, model, wanted)
    number = max(evaluations_of(run), default=0) + 1
    with about_file(path := evaluation_path(run, number)):
        write_whole(path, evaluation.model_dump_json(indent=2) + "\n")

    evaluations, judged = evaluations_of(run), {each.id for each in evaluation.trials}
    show_verdicts([each for each in report.trials if each.id in judged], evaluations)
    click.echo(f"Evaluation {number}: {tally(evaluation.trials)}; {evaluation.usage.tokens:,} tokens")
    verdicts = [each.verdict for one in (report, *evaluations.values()) for each in one.trials if each.id in judged]
    if evaluation.verdict == "PASS" and "FAIL" in verdicts:
        raise click.ClickException("The same evidence was judged FAIL before, and asking again does not undo that.")
    if not wanted and (unrun := (run.record.trials or 0) - len(report.trials)) > 0:
        raise click.ClickException(f"The run stopped early, so there is no evidence for {plural(unrun, 'trial')}.")
    raise SystemExit(int(evaluation.verdict != "PASS" or bool(needs_attention(evaluation.trials))))


def _judge(run: StoredRun, model: str | None, wanted: str) -> tuple[Run, Run]:
    def hear(runtime: Runtime) -> tuple[Run, list[Result]]:
        require_own_evaluator(runtime.settings)
        reevaluation = Reevaluation(run, runtime.context)
        return reevaluation.report, runtime.wait(partial(reevaluation.results, wanted))

    started, clock = datetime.now().astimezone(), time.monotonic()
    report, results = with_runtime(
        hear, ["--agent-qa-mode=auto", *[f"--agent-qa-evaluator-model={model}"] * bool(model)]
    )
    if not results:
        raise UsageError(f'No trial of the run {run.record.id} has "{wanted}" in its id.')
    return report, Run(
        id=run.record.id,
        started=started.isoformat(timespec="seconds"),
        seconds=round(time.monotonic() - clock, 3),
        verdict=overall(results),
        usage=Usage.total(each.usage for each in results),
        trials=tuple(results),
    )
