"""`agentqa doctor` and `install-browser`: whether a project is ready to run trials."""

import asyncio
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import click
import pytest

from pytest_agentqa.cli.project import project_root, project_settings
from pytest_agentqa.cli.with_pytest import run_aside
from pytest_agentqa.core.case import Case, Criterion, Scenario
from pytest_agentqa.core.errors import HarnessError, UsageError
from pytest_agentqa.core.model import Model, Role, image_part
from pytest_agentqa.core.receipt import Step
from pytest_agentqa.core.result import Result
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import clip, plural, printable
from pytest_agentqa.engine.chat import Chat
from pytest_agentqa.engine.pilot_tools import tool_schema
from pytest_agentqa.engine.redaction import redactor_for
from pytest_agentqa.llm import RunModels
from pytest_agentqa.llm.loose_json import parse
from pytest_agentqa.plugin.configuration import read_environment, read_settings
from pytest_agentqa.plugin.runtime import CASE
from pytest_agentqa.reports.runs import receipts_of
from pytest_agentqa.tools.browser.launcher import NoBrowser, launching
from pytest_agentqa.tools.shell.sandbox import why_unavailable

_COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}
_FILE = "agentqa-doctor"
_NO_TRIALS = "None found. Write a [[scenario]] in trial.toml; `agentqa init` makes a template."
_PING = tool_schema("ping", "Say that you are there.", {"word": {"type": "string"}}, ["word"])
_SUM = {
    "type": "object",
    "properties": {"sum": {"type": "integer"}},
    "required": ["sum"],
    "additionalProperties": False,
}
_NO_MODEL = (
    'No pilot is set, so no new trial can be recorded. Set "model" under [tool.agentqa], or pass --agent-qa-model. '
    '"agent" is your coding agent and needs no key.'
)


@dataclass(frozen=True)
class Finding:
    """One line of the doctor's output."""

    subject: str
    state: Literal["ok", "note", "FAIL"]
    """`note`: some trials may work all the same."""
    text: str
    """What was found, and how to fix it."""


@click.command()
@click.option("--model", metavar="NAME", help="Try this model in place of the one that is set.")
@click.option("--no-model", is_flag=True, help="Don't try the models, which takes up to five small requests.")
def doctor_command(model: str | None, no_model: bool) -> None:
    """Check the settings, browser, trials, app, personas and models, and say how to fix each."""
    failed = False
    for finding in _findings(model, no_model):
        text = printable(finding.text).replace("\n", "\n" + " " * 24)
        state = click.style(f"{finding.state:5}", fg=_COLOURS[finding.state])
        click.echo(f"{state} {printable(finding.subject):17} {text}")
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
    yield from _check_commands(settings)
    yield (browser := asyncio.run(_check_browser(settings)))
    yield from check_app(settings, browser=browser.state == "ok")
    redact = redactor_for(settings, environment).text
    for finding in () if no_model else asyncio.run(check_models(settings, environment)):
        yield Finding(finding.subject, finding.state, redact(finding.text))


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


def _check_commands(settings: Settings) -> Iterator[Finding]:
    if not settings.commands:
        return
    confined = settings.sandbox != "off"
    if confined and (problem := why_unavailable(shutil.which("bwrap"))):
        yield Finding("commands", "FAIL" if settings.sandbox == "on" else "note", f"They can't be confined: {problem}")
    else:
        where = "in a sandbox" if confined else "with no sandbox"
        yield Finding("commands", "ok", f"The pilot may run {', '.join(settings.commands)}, {where}.")


async def _check_browser(settings: Settings) -> Finding:
    try:
        return Finding("browser", "ok", f"Chromium {await _browser_version(settings)}")
    except HarnessError as error:
        return Finding("browser", "FAIL", f"{error} The app and the personas were not tried.")


class _Visits:
    """A plugin that opens the app, logged out and as each persona, in place of the project's trials."""

    def __init__(self, settings: Settings) -> None:
        self.trials = 0
        self.problems: list[str] = []
        self.results: list[Result] = []
        self._personas = settings.personas
        self._app_is_set = bool(settings.url or settings.serve or settings.personas)

    def pytest_agentqa_cases(self, root: Path) -> list[Case]:
        return [_visit(root, "app", None), *(_visit(root, f"persona {name}", name) for name in self._personas)]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.problems.append(clip(report.longreprtext, 1000))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        trials = [item for item in items if item.path.name != _FILE and item.get_closest_marker("trial")]
        self.trials = len(trials)
        wanted = self._app_is_set or not trials or any(_needs_app(item.stash.get(CASE, None)) for item in trials)
        items[:] = [item for item in items if wanted and item.path.name == _FILE]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "agentqa"):
            self.results.append(Result.model_validate(report.agentqa))


def _needs_app(case: Case | None) -> bool:
    """Datasets and trials of programs do not. Of a marked test it can't be told."""
    if case is None:
        return True
    return case.script is None and (not case.scenario.tools or bool({"browser", "http"} & set(case.scenario.tools)))


def _visit(root: Path, name: str, persona: str | None) -> Case:
    return Case(
        name=name,
        path=root / _FILE,
        scenario=Scenario(name=name, login_persona=persona),
        criteria=(Criterion(id="1", text="The app opens.", source="rule", evaluator="checks"),),
        script=(Step(name="open"),),
    )


def check_app(settings: Settings, *, browser: bool) -> list[Finding]:
    """With no `browser`, the trials are only collected."""
    visits = _Visits(settings)
    options = [] if browser else ["--collect-only"]
    with run_aside(visits, ["--continue-on-collection-errors", *options]) as (ended, folder):
        if ended.status in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR):
            return [Finding("pytest", "FAIL", clip(ended.output, 2000))]
        return [*_about_trials(visits), *(_about_visit(result, folder) for result in visits.results)]


def _about_trials(visits: _Visits) -> list[Finding]:
    if visits.problems:
        return [Finding("trials", "FAIL", problem) for problem in visits.problems]
    if not visits.trials:
        return [Finding("trials", "note", _NO_TRIALS)]
    return [Finding("trials", "ok", f"{plural(visits.trials, 'trial')} collected.")]


def _about_visit(result: Result, folder: Path) -> Finding:
    subject, receipts = result.id.partition("::")[2], receipts_of(result, folder)
    if result.outcome in ("error", "skipped") or result.verdict == "FAIL" or not receipts:
        return Finding(subject, "FAIL", result.summary)
    opened = receipts[-1]
    if opened.faults:
        advice = 'Fix that, or if it is known noise, list it in "ignore_errors".'
        return Finding(subject, "FAIL", f"It opens with errors: {clip('; '.join(opened.faults), 500)}. {advice}")
    pages = (line for line in opened.observed.splitlines() if line.startswith("page "))
    landing = clip(next(pages, opened.url or ""), 200)
    if subject == "app" and re.search(r"\(HTTP 4\d\d\)", landing):
        return Finding(subject, "note", f'It answers, but with {landing}. Give each trial a "starting_url".')
    return Finding(subject, "ok", f"It opens: {landing}" if subject == "app" else f"Logged in: {landing}")


async def check_models(settings: Settings, environment: Mapping[str, str]) -> list[Finding]:
    with tempfile.TemporaryDirectory() as folder:
        models = RunModels(settings, environment, lambda: Path(folder))
        try:
            found = [Finding("model", "note", "Replay mode uses none." if settings.mode == "replay" else _NO_MODEL)]
            if models.has("pilot"):
                found = await _check_model(models, "pilot", _calls_tools, with_image=True)
            if models.has("evaluator"):  # Datasets need no pilot.
                found += await _check_model(
                    models, "evaluator", _answers_in_json, with_image=bool(settings.evaluator_model)
                )
            return found
        finally:
            await models.close()


async def _check_model(
    models: RunModels, role: Role, skill: Callable[[Model], Awaitable[Finding]], *, with_image: bool
) -> list[Finding]:
    model = models.get(role)
    if model.name == "agent":
        return [Finding(role, "ok", "Your coding agent answers, through `agentqa next`.")]
    try:
        return [await skill(model), *([await _sees(model)] if with_image else [])]
    except HarnessError as error:
        return [Finding(role, "FAIL", str(error))]


async def _calls_tools(model: Model) -> Finding:
    """Two turns, as the pilot talks: most servers that refuse a conversation take its first request."""
    chat = Chat("You test a product.", 'Call the tool ping with the word "here".')
    chat.show(["The page is blank."])
    reply = await model.complete(chat.messages, [_PING])
    if not any(call.name == "ping" and not call.problem for call in reply.calls):
        advice = 'Set "model" to one that can, or switch on tool calling in its server.'
        said = f"It said: {clip(reply.text, 200)!r}"
        return Finding("pilot", "FAIL", f"{model.name} made no tool call. {advice} {said}")
    chat.add_reply(reply.message)
    for call in reply.calls:
        chat.answer(call.id, 'Pong. Now call ping with the word "again".')
    chat.show(["The page says Pong."])
    try:
        await model.complete(chat.messages, [_PING])
    except HarnessError as error:
        return Finding("pilot", "FAIL", f"{model.name} called a tool, but its second turn failed. {error}")
    return Finding("pilot", "ok", f"{model.name} calls tools, and takes their results.")


async def _answers_in_json(model: Model) -> Finding:
    reply = await model.complete([{"role": "user", "content": 'Add 2 and 3. Reply as {"sum": ...}.'}], schema=_SUM)
    if parse(reply.text) == {"sum": 5}:
        return Finding("evaluator", "ok", f"{model.name} answers in a schema.")
    advice = 'Set "evaluator_model" to a more capable one.'
    said = f"It said: {clip(reply.text, 200)!r}"
    return Finding("evaluator", "FAIL", f"{model.name} did not give the JSON that was asked for. {advice} {said}")


async def _sees(model: Model) -> Finding:
    picture = image_part(Path(__file__).with_name("green.png").read_bytes(), "image/png")
    question = {"type": "text", "text": "What colour is this image? Answer in one English word."}
    reply = await model.complete([{"role": "user", "content": [question, picture]}])
    if "green" in reply.text.lower():
        return Finding("vision", "ok", f"{model.name} sees images.")
    advice = "For criteria about looks, and for figures, choose a model with vision."
    return Finding("vision", "note", f"{model.name} does not see images. {advice}")


@click.command()
def install_browser_command() -> None:
    """Install Chromium, unless a browser is already there."""
    settings = project_settings()
    try:
        version = asyncio.run(_browser_version(settings))
    except NoBrowser:
        if settings.browser:
            raise
        for line in _installation():
            click.echo(" ".join(line))
            if subprocess.run(line, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"}, check=False).returncode:
                raise click.ClickException(
                    'That failed. Install Chromium, Chrome or Edge yourself, or set "browser".'
                ) from None
        version = asyncio.run(_browser_version(settings))
    click.echo(f"A browser is ready (Chromium {version}).")


async def _browser_version(settings: Settings) -> str:
    async with launching(settings) as launcher:
        browser, _ = await launcher.browser()
        return browser.version


def _installation() -> list[list[str]]:
    with suppress(OSError):
        if platform.freedesktop_os_release()["ID"] == "debian" and os.geteuid() == 0:
            return [
                ["apt-get", "update", "-qq"],
                ["apt-get", "install", "-y", "-qq", "chromium-headless-shell", "fonts-liberation"],
            ]
    return [[sys.executable, "-m", "playwright", "install", "chromium"]]
