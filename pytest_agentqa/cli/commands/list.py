import json

import click

from pytest_agentqa.cli.with_pytest import collect
from pytest_agentqa.core.text import printable


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.argument("paths", nargs=-1, type=click.UNPROCESSED)
def command(as_json: bool, paths: tuple[str, ...]) -> None:
    """Show the trials that would be collected, with their criteria. Other options go to pytest."""
    cases = collect(paths)
    if as_json:
        fields = {"id", "text", "source", "advisory"}
        listed = [
            {"id": name, "line": case.line, "criteria": [each.model_dump(include=fields) for each in case.criteria]}
            for name, case in cases.items()
        ]
        click.echo(json.dumps(listed, indent=2))
        return
    for name, case in cases.items():
        click.secho(printable(name) + " (pending)" * bool(case.scenario.pending), bold=True)
        for each in case.criteria:
            click.echo(printable(f"  {each.id}: {' '.join(each.text.split())}" + " (advisory)" * each.advisory))
