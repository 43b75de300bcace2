"""`agentqa status`, `cancel` and `verify`: commands about one run."""

import hashlib
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import click
import psutil

from pytest_agentqa.cli.project import project_root
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.result import Result, Run
from pytest_agentqa.core.text import clip, plural, printable, some_of
from pytest_agentqa.reports.evidence import CASE_FILE, StoredCase, alterations, evaluations_of
from pytest_agentqa.reports.runs import StoredRun, find_run, read_stored, receipts_in, runs_of
from pytest_agentqa.reports.terminal import ALL_SHOWN_UP_TO
from pytest_agentqa.reports.wording import tally


@click.command()
@click.argument("name", metavar="[RUN]", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status_command(name: str | None, as_json: bool) -> None:
    """Show the run that is under way, or else the latest."""
    run = find_run(project_root(), name)
    record, active, report = run.record, run.active, run.report()
    if active:
        state = "running"
    elif not report:
        state = "killed"
    else:
        state = "interrupted" if record.interrupted else "finished"
    results = report.trials if report else [read_stored(path, Result) for path in _files_written(run, "result.json")]
    under_way = {} if report else dict(_under_way(run, {result.id for result in results}))
    begun = {*(result.id for result in results), *under_way}
    not_started = report.not_started if report else [name for name in record.planned if name not in begun]
    if as_json:
        facts: Json = {"schema_version": 1, "id": record.id, "state": state, "folder": str(run.folder)}
        trials = [result.model_dump(include={"id", "verdict", "summary"}) for result in results]
        unfinished = [{"id": name, "last_step": step} for name, step in under_way.items()]
        facts |= {"verdict": report.verdict if report else None, "trials": trials, "unfinished": unfinished}
        facts["not_started"] = not_started
        click.echo(json.dumps(facts, indent=2))
        return
    if report:
        click.echo(f"{record.id}: {state} after {report.seconds:.0f} s, {report.verdict} ({tally(results)})")
    else:
        since = f" for {time.time() - record.started:.0f} s" if active else ""
        click.echo(f"{record.id}: {state}{since}, {len(results)} of {record.trials or 'its'} trials done")
    show_verdicts(results, evaluations_of(run))
    for trial, step in under_way.items():
        click.echo(printable(f"{'RUNNING' if active else 'UNFINISHED':12} {trial} - {step or 'no step yet'}"))
    if not_started and not active:
        click.echo(printable(f"Not started: {some_of(not_started)}"))
    click.echo(f"Folder: {run.folder}")


def _files_written(run: StoredRun, name: str) -> list[Path]:
    """By this run, in order."""
    return sorted(filter(run.wrote, run.folder.glob(f"trials/*/{name}")), key=lambda path: path.stat().st_mtime)


def _under_way(run: StoredRun, done: set[str]) -> Iterator[tuple[str, str]]:
    for path in _files_written(run, CASE_FILE):
        if (name := read_stored(path, StoredCase).id) not in done:
            receipts = receipts_in(path.parent)
            yield name, clip(receipts[-1].headline, 200) if receipts else ""


def show_verdicts(results: Sequence[Result], evaluations: Mapping[int, Run]) -> None:
    """Each trial's own verdict, and under it every later one."""
    later: dict[str, list[tuple[int, Result]]] = {}
    for number, evaluation in evaluations.items():
        for result in evaluation.trials:
            later.setdefault(result.id, []).append((number, result))
    for result in results:
        again = later.get(result.id, [])
        if len(results) > ALL_SHOWN_UP_TO and all(
            judged.verdict == "PASS" for judged in (result, *dict(again).values())
        ):
            continue
        click.echo(printable(f"{result.verdict:12} {result.id}{_why(result)}"))
        for number, judged in again:
            by = f" by {judged.models['evaluator']}" if "evaluator" in judged.models else ""
            said = f" {judged.notes[0]}" if judged.notes else _why(judged)
            click.echo(printable(f"    evaluation {number}{by}: {judged.verdict}{said}"))


def _why(result: Result) -> str:
    return "" if result.verdict == "PASS" else f" - {clip(' '.join(result.summary.split()), 300)}"


@click.command()
@click.argument("name", metavar="[RUN]", required=False)
@click.option("--wait", type=click.FloatRange(0), default=30, show_default=True, help="Seconds to wait for it to end.")
def cancel_command(name: str | None, wait: float) -> None:
    """Stop a run as Ctrl-C would. Its app is stopped, and the evidence so far is kept."""
    root = project_root()
    active = [run for run in ([find_run(root, name)] if name else runs_of(root)) if run.active]
    if not active:
        raise UsageError(f"The run {name} is not under way." if name else "No run is under way.")
    if len(active) > 1:
        raise UsageError(f"Several runs are under way. Name one: {', '.join(run.record.id for run in active)}.")
    (run,) = active
    with suppress(psutil.NoSuchProcess):
        try:
            psutil.Process(run.record.pid).terminate()
        except psutil.AccessDenied:
            raise UsageError(f"The run {run.record.id} belongs to another user. Cancel it as that user.") from None
    deadline = time.monotonic() + wait
    while StoredRun.at(run.folder).active:
        if time.monotonic() > deadline:
            raise UsageError(
                f"The run {run.record.id} (process {run.record.pid}) was told to stop, and is still running after "
                f"{wait:g} s. Watch it with `agentqa status`, or give it longer with --wait."
            )
        time.sleep(0.05)
    click.echo(f"Cancelled {run.record.id}. Its evidence so far is in {run.folder}")


@click.command()
@click.argument("name", metavar="[RUN]", required=False)
def verify_command(name: str | None) -> None:
    """Check that a run's receipts, artifacts and results are as it left them."""
    run = find_run(project_root(), name)
    problems = alterations(run)
    for problem in problems:
        click.echo(printable(problem))
    if problems:
        raise UsageError(f"The run {run.record.id} has {plural(len(problems), 'alteration')}. Run its trials again.")
    if not run.record.ended:
        raise UsageError(
            f"The run {run.record.id} was killed. Its receipts are in order, but it has no seal. Run its trials again."
        )
    seal = hashlib.sha256(json.dumps(run.record.sealed, sort_keys=True).encode()).hexdigest()
    click.echo(f"The run {run.record.id} is intact. Its seal: {seal}")
