"""A run's scores, summed up for each dataset and evaluator."""

from collections import defaultdict
from dataclasses import dataclass

from pytest_agentqa.core.result import CriterionResult, Run

BINS = 10


@dataclass
class Scores:
    dataset: str
    evaluator: str
    count: int
    """With the entries that got no score, which never pass."""
    passed: int
    mean: float
    change: float | None
    """The mean change since the previous run, over the entries that both scored."""
    bins: list[list[int]]
    """For each tenth from 0 to 1: how many passed, and how many did not."""


def scores_of(run: Run) -> list[Scores]:
    groups: dict[tuple[str, str], list[tuple[CriterionResult, float | None]]] = defaultdict(list)
    for result in run.trials:
        dataset = str(result.details.get("dataset") or result.id.partition("::")[0])
        previous = result.details.get("previous_scores", {})
        for criterion in result.criteria if result.outcome != "skipped" else ():
            groups[dataset, name_of_score(criterion)].append((criterion, previous.get(criterion.id)))
    return [summed for key, entries in groups.items() if (summed := _summed(*key, entries))]


def name_of_score(criterion: CriterionResult) -> str:
    """A dataset names each score after its evaluator, but a figure's is the answer to a question."""
    is_a_question = criterion.source != "dataset" or criterion.id.partition(" (")[0] == "figure"
    return criterion.text if is_a_question else criterion.id


def _summed(dataset: str, evaluator: str, entries: list[tuple[CriterionResult, float | None]]) -> Scores | None:
    scored = [
        (criterion.score, criterion.verdict == "PASS", before)
        for criterion, before in entries
        if criterion.score is not None
    ]
    if not scored:
        return None
    bins = [[0, 0] for _ in range(BINS)]
    for score, passed, _ in scored:
        bins[max(0, min(BINS - 1, int(score * BINS)))][not passed] += 1
    changes = [score - before for score, _, before in scored if before is not None]
    return Scores(
        dataset,
        evaluator,
        count=len(entries),
        passed=sum(passed for _, passed, _ in scored),
        mean=sum(score for score, _, _ in scored) / len(scored),
        change=sum(changes) / len(changes) if changes else None,
        bins=bins,
    )
