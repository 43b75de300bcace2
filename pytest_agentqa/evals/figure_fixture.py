"""The qa_figure fixture. A test that only shows figures needs no pilot."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pytest

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.evals.figure import FIGURE, figure_from
from pytest_agentqa.fixture_types import Criteria, FigureSteps, Steps
from pytest_agentqa.plugin.runtime import CASE


@dataclass
class _FigureSteps:
    steps: Steps[Any]
    questions: list[str]
    """The ids of the criteria whose evaluator is "figure"."""
    root: Path
    answered: set[str] = field(default_factory=set)

    @property
    def aio(self) -> "_FigureSteps":
        return replace(self, steps=self.steps.aio)

    def show(self, *figures: Any, criterion: Criteria = None) -> Any:
        __tracebackhide__ = True
        if criterion is None:
            criterion = self.questions
        ids = [str(criterion)] if isinstance(criterion, str | int) else list(map(str, criterion))
        if again := self.answered.intersection(ids):
            raise UsageError(
                f"Criterion {min(again)} already has a figure. Pass several to one show(), or name another criterion=."
            )
        self.answered.update(ids)
        return self.steps.show([figure_from(figure, self.root) for figure in figures], criterion=ids)


@pytest.fixture
def qa_figure(request: pytest.FixtureRequest, qa_tools: Callable[[str], Steps]) -> FigureSteps:
    """Shows figures to the test's criteria whose evaluator is "figure"."""
    case = request.node.stash.get(CASE, None)
    if not (
        questions := [criterion.id for criterion in (case.criteria if case else ()) if criterion.evaluator == FIGURE]
    ):
        raise UsageError('qa_figure needs @pytest.mark.trial(criteria=[{"text": "...", "evaluator": "figure"}]).')
    return _FigureSteps(qa_tools(FIGURE), questions, request.config.rootpath)


def pytest_itemcollected(item: pytest.Item) -> None:
    case = item.stash.get(CASE, None)
    if not case or case.scenario.tasks or "qa_figure" not in getattr(item, "fixturenames", ()):
        return
    if all(criterion.evaluator == FIGURE for criterion in case.criteria):
        item.stash[CASE] = case.but(script=())
