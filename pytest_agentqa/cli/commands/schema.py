import json
from pathlib import Path

import click

from pytest_agentqa.cli.schemas import SCHEMAS
from pytest_agentqa.files import about_file, write_whole


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SCHEMAS)))
@click.option(
    "--into", type=click.Path(file_okay=False, path_type=Path), help="Write NAME.schema.json here; all by default."
)
def command(names: tuple[str, ...], into: Path | None) -> None:
    """Print the JSON Schema of a file that pytest-agentqa reads or writes."""
    if not (names or into):
        raise click.UsageError(f"Name a schema: {', '.join(SCHEMAS)}.")
    for name in names or SCHEMAS:
        text = json.dumps(SCHEMAS[name](), indent=2) + "\n"
        if into is None:
            click.echo(text, nl=False)
            continue
        with about_file(into):
            write_whole(into / f"{name}.schema.json", text)
