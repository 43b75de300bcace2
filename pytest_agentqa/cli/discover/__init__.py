"""`agentqa discover`: its options. discovery.py takes it through its stages."""

import os
import signal

import click

from pytest_agentqa.cli.discover.discovery import Discovery
from pytest_agentqa.cli.listing import with_url
from pytest_agentqa.core.text import printable
from pytest_agentqa.features.discover.about import read_about


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--about", multiple=True, metavar="FILE_OR_TEXT", help="What the app is for. It may be given again.")
@click.option("--plan", "only_plan", is_flag=True, help="Write the trial files, and stop before recording.")
@click.option("--url", help="The app's address, if the settings give none. It may also stand alone.")
@click.option("--model", help="The model, if the settings give none; `agent` for your coding agent.")
@click.option("--most", default=40, type=click.IntRange(1, 200), help="The most trials to add; 40 by default.")
@click.argument("options", metavar="[URL]", nargs=-1, type=click.UNPROCESSED)
def discover_command(
    about: tuple[str, ...],
    only_plan: bool,
    url: str | None,
    model: str | None,
    most: int,
    options: tuple[str, ...],
) -> None:
    """Survey the app, write trials for it and record them. Other options go to pytest."""
    options = (*with_url(url, options), *([f"--agent-qa-model={model}"] if model else []))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # For `agentqa cancel`, between two stages too.
    # pytest takes the standard output while a stage runs, so keep the real one.
    with os.fdopen(os.dup(1), "w", errors="backslashreplace") as output:
        discovery = Discovery(read_about(about), options, lambda text: click.echo(printable(text), output))
        if not discovery.run(most, only_plan=only_plan):
            raise SystemExit(1)
