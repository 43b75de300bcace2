"""`agentqa init`: survey.py finds out what the project is, and plan.py makes the files to add."""

from pathlib import Path

import click

from pytest_agentqa.cli.scaffold import plan, survey
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.text import printable

_NEXT = """
Next:
  1. Check the setup with: agentqa doctor
  2. Get trials and record them, in either way:
       have them written for you:   agentqa discover --about README.md --model MODEL
       write one in trial.toml:     pytest --agent-qa --agent-qa-model=MODEL
     With an API key, MODEL is one such as anthropic/claude-sonnet-4-6. With none, it is `agent`: leave the command
     running in the background, and have your coding agent run `agentqa next`.
  3. Commit the trials and __recordings__/. From then on `pytest --agent-qa` replays them with no model."""


@click.command()
@click.argument("folder", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--ci", "--github-actions", is_flag=True, help="Add a GitHub Actions job that replays the recordings.")
@click.option("--skill/--no-skill", default=True, help="Install the skill for coding agents.")
def init_command(folder: Path, ci: bool, skill: bool) -> None:
    """Set up the project in FOLDER: settings, a trial.toml and the agent skill. Nothing is overwritten."""
    app, tickets = survey.find_app(folder), survey.find_tickets(folder)
    settings = plan.settings_to_append(folder, app, tickets)
    files = plan.new_files(folder, app, ci=ci, skill=skill)
    if app:
        click.echo(printable(f"Found a {app.kind} app in {app.found_in}."))
    elif settings:
        click.echo('Found no app to start. Set "serve" or "url" under [tool.agentqa] in pyproject.toml.')
    try:
        if settings:
            with (folder / "pyproject.toml").open("ab") as file:
                file.write(settings)
        click.echo(f"  {'added' if settings else 'kept':6}[tool.agentqa] in pyproject.toml")
        for name, text in files.items():
            click.echo(f"  {'wrote' if _create(folder / name, text) else 'kept':6}{name}")
    except OSError as error:
        raise UsageError(f"{error.filename} could not be written: {error.strerror}. Fix that and try again.") from None
    if settings and tickets:
        click.echo(f"The acceptance criteria in {', '.join(tickets)} are trials too.")
    if app and app.kind == "Django":
        click.echo(f"Trials use the development database. If it is new, run: {app.prepare}")
    if ci and not plan.pinned_source():
        click.echo("For the job, set the repository variable AGENTQA_SOURCE to a path or a git URL of pytest-agentqa.")
    click.echo(_NEXT)


def _create(path: Path, text: str) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True
