import asyncio
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from pytest_agentqa.cli.checkup import Finding
from pytest_agentqa.cli.checkup.app import check_app
from pytest_agentqa.cli.checkup.models import check_models
from pytest_agentqa.cli.project import project_root
from pytest_agentqa.core.errors import HarnessError, UsageError
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import printable
from pytest_agentqa.engine.secret_values import redactor_for
from pytest_agentqa.plugin.configuration import read_environment, read_settings
from pytest_agentqa.tools.browser.launcher import launching

_COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}


@click.command()
@click.option("--model", metavar="NAME", help="Try this model in place of the one that is set.")
@click.option("--no-model", is_flag=True, help="Don't try the models, which takes up to four small requests.")
def command(model: str | None, no_model: bool) -> None:
    """Check the settings, browser, trials, app, personas and models, and say how to mend each."""
    failed = False
    for finding in _findings(model, no_model):
        text = printable(finding.text).replace("\n", "\n" + " " * 24)
        click.echo(
            f"{click.style(f'{finding.state:5}', fg=_COLOURS[finding.state])} {printable(finding.subject):17} {text}"
        )
        failed |= finding.state == "FAIL"
    raise SystemExit(int(failed))


def _findings(model: str | None, no_model: bool) -> Iterator[Finding]:
    root = project_root()
    try:
        environment = read_environment(root)
        settings = read_settings(root, environment, {"model": model})
    except UsageError as error:
        yield Finding("settings", "FAIL", str(error))
        return
    yield Finding("settings", "ok", f"Read for {root}")
    yield from _check_secrets(settings, environment)
    yield from _check_dotenv(root)
    yield (browser := asyncio.run(_check_browser(settings)))
    yield from check_app(settings, browser=browser.state == "ok")
    redact = redactor_for(settings, environment).text
    for each in () if no_model else asyncio.run(check_models(settings, environment)):
        yield Finding(each.subject, each.state, redact(each.text))


def _check_secrets(settings: Settings, environment: Mapping[str, str]) -> Iterator[Finding]:
    if unset := [name for name in settings.secrets if not environment.get(name)]:
        yield Finding("secrets", "FAIL", f"Not set: {', '.join(unset)}. Put each in the environment or in .env.")
    elif settings.secrets:
        yield Finding("secrets", "ok", f"Set: {', '.join(settings.secrets)}")


def _check_dotenv(root: Path) -> Iterator[Finding]:
    if (root / ".env").is_file() and shutil.which("git"):
        asked = subprocess.run(["git", "check-ignore", "--quiet", ".env"], cwd=root, capture_output=True, check=False)
        if asked.returncode == 1:
            yield Finding("secrets", "note", "git does not ignore .env. Add it to .gitignore before you commit.")


async def _check_browser(settings: Settings) -> Finding:
    try:
        async with launching(settings) as launcher:
            browser, _ = await launcher.browser()
            return Finding("browser", "ok", f"Chromium {browser.version}")
    except HarnessError as error:
        return Finding("browser", "FAIL", f"{error} The app and the personas were not tried.")
