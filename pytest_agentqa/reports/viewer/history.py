"""How each trial has fared in the project's latest runs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.result import Result
from pytest_agentqa.core.text import clip, printable
from pytest_agentqa.reports.runs import StoredRun, runs_of
from pytest_agentqa.reports.wording import duration, state_of

MOST_RUNS = 100
_IN_A_TREND = 20


@dataclass(frozen=True)
class PastResult:
    run: StoredRun
    facts: Json
    folder: str

    @property
    def shown(self) -> Json:
        return self.facts | {"run": self.run.record.id, "started": self.run.record.started * 1000}


class History:
    def __init__(self, root: Path) -> None:
        ended = [run for run in runs_of(root)[:MOST_RUNS] if run.record.ended]
        self._runs = [(run, _results_in(run.folder, run.record.id)) for run in ended]

    def of(self, item: str) -> list[PastResult]:
        """The newest first. With the other rows of its examples that replayed its recording."""
        return [PastResult(run, *found) for run, results in self._runs for found in results.get(item, ())]


def summed(results: Sequence[PastResult]) -> Json:
    return {
        "latest": results[0].shown if results else None,
        "outcomes": [past.facts["outcome"] for past in results[:_IN_A_TREND]],
    }


@lru_cache(maxsize=2 * MOST_RUNS)
def _results_in(folder: Path, run_id: str) -> dict[str, list[tuple[Json, str]]]:
    """`run_id` tells the runs of a reused folder apart."""
    results: dict[str, list[tuple[Json, str]]] = {}
    with suppress(UsageError):
        report = StoredRun.at(folder).report()
        for result in report.trials if report else ():
            if result.outcome != "skipped" and not result.stopped:
                for item in {result.id, result.details.get("shared_recording", result.id)}:
                    results.setdefault(item, []).append((_facts(result), result.folder))
    return results


def _facts(result: Result) -> Json:
    return {
        "id": printable(result.id),
        "verdict": result.verdict,
        "outcome": state_of(result),
        "mode": "" if result.mode == "none" else result.mode,
        "flaky": result.flaky,
        "seconds": result.seconds,
        "duration": duration(result.seconds),
        "summary": clip(result.summary.partition("\n")[0], 300),
    }
