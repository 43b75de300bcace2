from pathlib import Path

import click

from pytest_agentqa.cli.project import project_root
from pytest_agentqa.cli.traces import take_trace
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.text import plural, printable
from pytest_agentqa.engine.secret_values import redactor_for
from pytest_agentqa.evals.types import as_json
from pytest_agentqa.files import about_file, read_json, write_whole
from pytest_agentqa.plugin.configuration import read_environment, read_settings


@click.command()
@click.option("--runnable", required=True, metavar="FILE.py:NAME", help="A Runnable, or a function.")
@click.option("--input", "given", required=True, type=click.Path(path_type=Path), help="Its arguments, as JSON.")
@click.option("--output", default="trace.jsonl", type=click.Path(dir_okay=False, path_type=Path), show_default=True)
def command(runnable: str, given: Path, output: Path) -> None:
    """Run an app once with its real inputs, and write its wraps and model calls as JSONL."""
    with about_file(given):
        if not isinstance(arguments := read_json(given), dict):
            raise UsageError("it must hold a JSON object of arguments.")
    if output.suffix != ".jsonl" and output.exists():
        raise UsageError(f"{output} exists and is no trace. Choose another --output.")
    environment = read_environment(root := project_root())
    settings = read_settings(root, environment, {})
    redactor = redactor_for(settings, environment)
    trace = take_trace(runnable, arguments, root, settings.eval_timeout)
    with about_file(output):
        write_whole(output, "".join(as_json(redactor.deep(line)) + "\n" for line in trace.lines))
    kinds = [line["type"] for line in trace.lines]
    click.echo(
        f"Wrote {plural(kinds.count('wrap'), 'wrap')} and {plural(kinds.count('llm_span'), 'model call')} to {output}."
    )
    if not trace.instrumented:
        click.echo('To see model calls, install an extra such as "pytest-agentqa[trace-openai]".')
    if trace.failure:
        raise click.ClickException(printable(redactor.text(trace.failure)))
