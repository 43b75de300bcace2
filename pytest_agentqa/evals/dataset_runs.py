"""A dataset in the run: its app is torn down after its last entry, and its scores are shown against earlier ones."""

import json
from contextlib import suppress
from functools import cached_property
from statistics import fmean

import pytest

from pytest_agentqa.core.errors import AgentQAError
from pytest_agentqa.core.result import CriterionResult
from pytest_agentqa.core.text import clip, printable
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.evals.app import close_app
from pytest_agentqa.files import write_whole
from pytest_agentqa.plugin.runtime import Runtime, runtime_of
from pytest_agentqa.reports.scores import name_of_score

FORMAT = 1
Scores = dict[str, dict[str, float]]
"""By item, then by criterion."""


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(DatasetRuns(runtime_of(config)), "agentqa.dataset-runs")


class DatasetRuns:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._file = runtime.root / ".agentqa" / "scores" / "latest.json"
        self._open: set[object] = set()
        self._scores: Scores = {}
        self._names: dict[tuple[str, str], str] = {}
        self._prompts: list[tuple[str, str]] = []

    def pytest_agentqa_before_trial(self, item: pytest.Item, trial: Trial) -> None:
        if not (entry := trial.case.data.get("entry")):
            return
        trial.details["dataset"] = entry.dataset
        if previous := self._previous.get(item.nodeid):
            trial.details["previous_scores"] = previous
        if item.parent and item.parent not in self._open:
            self._open.add(file := item.parent)
            file.addfinalizer(lambda: self._tear_down(file, trial.bench))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        result = getattr(report, "agentqa", None)
        if result is None or self._runtime.worker:
            return
        if scores := {row["id"]: row["score"] for row in result["criteria"] if row["score"] is not None}:
            self._scores[report.nodeid] = scores
            for row in result["criteria"]:
                self._names[report.nodeid, row["id"]] = clip(name_of_score(CriterionResult(**row)), 100)
        if self._runtime.settings.dry_run:
            kept = (artifact["path"] for artifact in result["artifacts"] if artifact["name"] == "prompt.txt")
            self._prompts += [(report.nodeid, f"{result['folder']}/{path}") for path in kept]

    def pytest_sessionfinish(self) -> None:
        if self._scores:
            with suppress(OSError):
                write_whole(self._file, json.dumps({"format": FORMAT, "scores": self._previous | self._scores}))
                write_whole(self._file.with_name(".gitignore"), "*\n")

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        for nodeid, path in self._prompts:
            terminalreporter.section(f"prompt for {printable(nodeid)}", sep="-")
            with suppress(OSError):
                terminalreporter.write_line(printable((self._runtime.out / path).read_text(encoding="utf-8")))
        if self._scores:
            terminalreporter.section("scores")
            for line in score_table(self._scores, self._previous, self._names):
                terminalreporter.write_line(printable(line))

    @cached_property
    def _previous(self) -> Scores:
        """Each item's latest, so that a run of a few entries does not lose the others'."""
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            kept = json.loads(self._file.read_bytes())
            if kept["format"] == FORMAT:
                return {item: {key: float(scores[key]) for key in scores} for item, scores in kept["scores"].items()}
        return {}

    def _tear_down(self, file: object, bench: TrialContext) -> None:
        self._open.discard(file)
        try:
            self._runtime.wait(lambda: close_app(bench))
        except AgentQAError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None


def score_table(scores: Scores, previous: Scores, names: dict[tuple[str, str], str]) -> list[str]:
    """The change is over the entries that both runs scored."""
    columns: dict[tuple[str, str], list[tuple[float, float | None]]] = {}
    for item, by_criterion in scores.items():
        for criterion, score in by_criterion.items():
            columns.setdefault((item.partition("::")[0], names[item, criterion]), []).append(
                (score, previous.get(item, {}).get(criterion))
            )
    widths = [max(len(key[part]) for key in columns) for part in (0, 1)]
    lines = []
    for (file, criterion), pairs in columns.items():
        line = f"{file:{widths[0]}}  {criterion:{widths[1]}}  {fmean(now for now, _ in pairs):.2f} over {len(pairs):,}"
        if changes := [now - before for now, before in pairs if before is not None]:
            better, worse = sum(delta > 0 for delta in changes), sum(delta < 0 for delta in changes)
            change = f"{fmean(changes):+.2f}, {better} better, {worse} worse" if better or worse else "no change"
            line += f"  ({change} against the previous run)"
        lines.append(line)
    return lines
