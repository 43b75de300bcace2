from pathlib import Path

import click

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.recording import Recording
from pytest_agentqa.engine import recordings
from pytest_agentqa.files import about_file, write_whole
from pytest_agentqa.tools.browser.export import playwright_module


@click.command()
@click.argument("trials", nargs=-1, required=True)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write this new file.")
def command(trials: tuple[str, ...], output: Path | None) -> None:
    """Print recordings as pytest-playwright tests that run without this plugin.

    Each of TRIALS is an item such as trial.toml::checkout, a file of trials, or a recording.
    """
    module = playwright_module([recording for name in trials for recording in _recordings_of(name)])
    if output is None:
        click.echo(module, nl=False)
    elif output.exists():
        raise UsageError(f"{output} exists already, and was left as it is.")
    else:
        with about_file(output):
            write_whole(output, module)
        click.echo(f"Run it with: pytest {output} --base-url=URL")


def _recordings_of(name: str) -> list[Recording]:
    file, _, item = name.partition("::")
    if not item and recordings.path_for(Path("trial.toml"), name).exists():
        file, item = "trial.toml", name
    path = recordings.path_for(Path(file), item)
    paths = [path] if item else [Path(file)] if file.endswith(".json") else sorted(path.parent.glob("*.json"))
    if found := [recording for each in paths if (recording := recordings.load(each))]:
        return found
    if not (item or Path(file).exists()):
        raise UsageError(f"There is no file {file}. Name an item in full, as in trial.toml::{file}.")
    raise UsageError(f"There is no recording of {name}. Fly it first with: pytest --agent-qa {name}")
