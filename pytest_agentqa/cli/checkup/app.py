"""Opens the app, as nobody and as each persona, in a real pytest run: the project's fixtures and hooks apply."""

import re
from pathlib import Path

import pytest

from pytest_agentqa.cli.checkup import Finding
from pytest_agentqa.cli.with_pytest import run_aside
from pytest_agentqa.core.case import Case, Criterion, Scenario
from pytest_agentqa.core.receipt import Step
from pytest_agentqa.core.result import Result
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import clip, plural
from pytest_agentqa.plugin.runtime import CASE
from pytest_agentqa.reports.stored import receipts_of

_FILE = "agentqa-doctor"
_NO_TRIALS = "None found. Write a [[scenario]] in trial.toml; `agentqa init` makes a template."


class _Visits:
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
    with run_aside(visits, ["--continue-on-collection-errors", *["--collect-only"] * (not browser)]) as (ended, folder):
        if ended.status in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR):
            return [Finding("pytest", "FAIL", clip(ended.output, 2000))]
        return [*_about_trials(visits), *(_about_visit(each, folder) for each in visits.results)]


def _about_trials(visits: _Visits) -> list[Finding]:
    if visits.problems:
        return [Finding("trials", "FAIL", each) for each in visits.problems]
    if not visits.trials:
        return [Finding("trials", "note", _NO_TRIALS)]
    return [Finding("trials", "ok", f"{plural(visits.trials, 'trial')} collected.")]


def _about_visit(result: Result, folder: Path) -> Finding:
    subject, receipts = result.id.partition("::")[2], receipts_of(result, folder)
    if result.outcome in ("error", "skipped") or result.verdict == "FAIL" or not receipts:
        return Finding(subject, "FAIL", result.summary)
    opened = receipts[-1]
    if opened.faults:
        advice = 'Mend that, or if it is known noise, list it in "ignore_errors".'
        return Finding(subject, "FAIL", f"It opens with errors: {clip('; '.join(opened.faults), 500)}. {advice}")
    landing = clip(opened.observed.partition("\n")[0], 200)
    if subject == "app" and re.search(r"\(HTTP 4\d\d\)", landing):
        return Finding(subject, "note", f'It answers, but with {landing}. Give each trial a "starting_url".')
    return Finding(subject, "ok", f"It opens: {landing}" if subject == "app" else f"Logged in: {landing}")
