"""`agentqa analyze`: a model groups a run's failures by cause."""

import asyncio
import tempfile
from pathlib import Path
from typing import Literal

import click

from pytest_agentqa.cli.project import project_root, require_own_evaluator
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.result import Result
from pytest_agentqa.core.text import as_json, clip, plural, printable
from pytest_agentqa.engine.context import TrialModels
from pytest_agentqa.engine.redaction import redactor_for
from pytest_agentqa.evals.scorers.scorer import Form, answered
from pytest_agentqa.files import about_file, write_whole
from pytest_agentqa.llm import RunModels
from pytest_agentqa.plugin.configuration import read_environment, read_settings
from pytest_agentqa.reports.markdown import markup
from pytest_agentqa.reports.runs import find_run, receipts_of

MOST_FAILURES = 60


class Group(Form):
    cause: str
    at_fault: Literal["app", "test", "setup"]
    next_step: str
    tests: list[int]


class Analysis(Form):
    groups: list[Group]


@click.command()
@click.argument("run", required=False)
@click.option("--model", help="The evaluator's model by default.")
def analyze_command(run: str | None, model: str | None) -> None:
    """Have a model group the failures of RUN by cause. RUN is a folder or an id; the latest by default."""
    stored = find_run(root := project_root(), run)
    if (report := stored.report()) is None:
        raise UsageError(f"The run in {stored.folder} has not ended, or was killed. Wait, or run it again.")
    folder, results = stored.folder, report.trials
    if not (failures := [result for result in results if result.verdict in ("FAIL", "NOT_VERIFIED", "STALE")]):
        click.echo("Nothing failed in this run.")
        return
    # Spread over the run, so that one dataset can't crowd out the others.
    sample = failures[:: -(-len(failures) // MOST_FAILURES)]
    analysis, by = asyncio.run(_ask([_brief(at, failure, folder) for at, failure in enumerate(sample, 1)], model, root))
    text = printable(_as_markdown(analysis, sample, len(failures), by))
    click.echo(text)
    with about_file(folder / "analysis.md"):
        write_whole(folder / "analysis.md", text)


def _brief(number: int, result: Result, folder: Path) -> Json:
    last = receipts_of(result, folder)[-1:]
    return {
        "number": number,
        "test": result.id,
        "verdict": result.verdict,
        "why": clip(result.summary, 700),
        "unmet": [clip(criterion.text, 200) for criterion in result.criteria if criterion.verdict != "PASS"][:5],
        "last_seen": clip("".join(f"{receipt.observed}\n{receipt.view}" for receipt in last), 1200),
    }


async def _ask(briefs: list[Json], model: str | None, root: Path) -> tuple[Analysis, str]:
    environment = read_environment(root)
    settings = read_settings(root, environment, {"evaluator_model": model, "mode": "auto"})
    require_own_evaluator(settings)
    prompt = (Path(__file__).parent / "prompts" / "analysis.md").read_text(encoding="utf-8")
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": as_json(briefs)}]
    # Not the run's folder, whose spending would count against the caps again.
    with tempfile.TemporaryDirectory() as scratch:
        models = RunModels(settings, environment, lambda: Path(scratch))
        try:
            judge = TrialModels(models, redactor_for(settings, environment)).get("evaluator")
            return await answered(judge, messages, Analysis), judge.name
        finally:
            await models.close()


def _as_markdown(analysis: Analysis, sample: list[Result], total: int, by: str) -> str:
    """A citation of no real test is dropped, and a group with it; a test that is never cited is still listed."""
    left = dict(enumerate(sample, 1))
    share = f"{len(sample)} of " if len(sample) < total else ""
    lines = [f"# {share}{plural(total, 'failure')}, as {by} groups them"]
    for group in analysis.groups:
        if cited := [left.pop(number) for number in group.tests if number in left]:
            cause, next_step = markup.text(group.cause), markup.text(group.next_step)
            lines += ["", f"## {cause}", f"At fault: the {group.at_fault}. {next_step}", ""]
            lines += [f"- {markup.text(result.id)}" for result in cited]
    if left:
        lines += ["", "## Not grouped", "", *(f"- {markup.text(result.id)}" for result in left.values())]
    return "\n".join(lines) + "\n"
