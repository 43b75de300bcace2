"""`agentqa demo`: writes the sample project and replays it."""

import os
import subprocess
import sys
from pathlib import Path

import click

from pytest_agentqa import demo


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("folder", default="agentqa-demo", type=click.Path(file_okay=False, path_type=Path))
@click.argument("pytest_options", nargs=-1, type=click.UNPROCESSED)
@click.option("--bug", metavar="NAME", help="Plant this bug, and watch a trial catch it.")
@click.option("--list-bugs", is_flag=True, help="List the bugs that can be planted.")
def demo_command(folder: Path, pytest_options: tuple[str, ...], bug: str | None, list_bugs: bool) -> None:
    """Write a small shop with recorded trials into FOLDER, and replay them. It needs no model."""
    if list_bugs:
        for known in demo.bugs().values():
            click.echo(f"{known.name:26} {known.description}")
        return
    if str(folder).startswith("-"):
        raise click.UsageError("Name the folder before any option for pytest.")
    demo.write(folder, bug)
    click.echo(f"Wrote the demo to {folder}. Running: pytest --agent-qa")
    # Settings meant for the user's own project, such as its address or model, must not reach the demo.
    environment = {
        key: value for key, value in os.environ.items() if key == "AGENTQA_BROWSER" or not key.startswith("AGENTQA_")
    }
    pytest = [sys.executable, "-m", "pytest", "--agent-qa", *pytest_options]
    raise SystemExit(subprocess.run(pytest, cwd=folder, env=environment, check=False).returncode)
