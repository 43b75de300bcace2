import json
import time
from collections.abc import Iterator
from pathlib import Path

import click

from pytest_agentqa.cli.project import project_root
from pytest_agentqa.cli.verdicts import show_verdicts
from pytest_agentqa.core.result import Result
from pytest_agentqa.core.text import clip, printable
from pytest_agentqa.reports.evidence import CASE_FILE, StoredCase, evaluations_of
from pytest_agentqa.reports.runs import StoredRun, find_run, read_stored
from pytest_agentqa.reports.stored import receipts_of
from pytest_agentqa.reports.wording import tally


@click.command()
@click.argument("name", metavar="[RUN]", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(name: str | None, as_json: bool) -> None:
    """Show the run that is under way, or else the latest."""
    run = find_run(project_root(), name)
    record, active, report = run.record, run.active, run.report()
    state = "running" if active else "killed" if not report else "interrupted" if record.interrupted else "finished"
    results = report.trials if report else [read_stored(path, Result) for path in _written(run, "result.json")]
    under_way = {} if report else dict(_under_way(run, {each.id for each in results}))
    if as_json:
        facts = {"schema_version": 1, "id": record.id, "state": state, "folder": str(run.folder)}
        trials = [each.model_dump(include={"id", "verdict", "summary"}) for each in results]
        unfinished = [{"id": name, "last_step": step} for name, step in under_way.items()]
        click.echo(
            json.dumps(
                facts | {"verdict": report and report.verdict, "trials": trials, "unfinished": unfinished}, indent=2
            )
        )
        return
    if report:
        click.echo(f"{record.id}: {state} after {report.seconds:.0f} s, {report.verdict} ({tally(results)})")
    else:
        since = f" for {time.time() - record.started:.0f} s" * active
        click.echo(f"{record.id}: {state}{since}, {len(results)} of {record.trials or 'its'} trials done")
    show_verdicts(results, evaluations_of(run))
    for trial, step in under_way.items():
        click.echo(printable(f"{'RUNNING' if active else 'UNFINISHED':12} {trial} - {step or 'no step yet'}"))
    click.echo(f"Folder: {run.folder}")


def _written(run: StoredRun, name: str) -> list[Path]:
    """By this run, in order."""
    return sorted(filter(run.wrote, run.folder.glob(f"trials/*/{name}")), key=lambda path: path.stat().st_mtime)


def _under_way(run: StoredRun, done: set[str]) -> Iterator[tuple[str, str]]:
    for path in _written(run, CASE_FILE):
        if (name := read_stored(path, StoredCase).id) not in done:
            blank = Result(
                id=name, verdict="NOT_VERIFIED", outcome="error", summary="", folder=f"trials/{path.parent.name}"
            )
            receipts = receipts_of(blank, run.folder)
            yield name, clip(receipts[-1].headline, 200) if receipts else ""
