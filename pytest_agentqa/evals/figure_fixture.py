"""Figures in marked tests: the qa_figure fixture, and no pilot where there is nothing to fly."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.evals.figure import FIGURE, figure_from
from pytest_agentqa.plugin.handles import Steps
from pytest_agentqa.plugin.runtime import CASE


class FigureHandle:
    def __init__(self, steps: Steps, questions: list[str], root: Path) -> None:
        self._steps, self._questions, self._root = steps, questions, root
        self._answered: set[str] = set()

    def show(self, *figures: Any, criterion: str | int | list[str | int] | None = None) -> Receipt:
        """An image's path or bytes, Plotly's JSON, or a figure of Plotly, matplotlib or Pillow."""
        __tracebackhide__ = True
        named = criterion if isinstance(criterion, list) else self._questions if criterion is None else [criterion]
        if again := self._answered.intersection(ids := [str(each) for each in named]):
            raise UsageError(f"Criterion {min(again)} has its figure. Show several at once, or name a criterion=.")
        self._answered.update(ids)
        return self._steps.show([figure_from(each, self._root) for each in figures], criterion=ids)


@pytest.fixture
def qa_figure(request: pytest.FixtureRequest, qa_tools: Callable[[str], Steps]) -> FigureHandle:
    """Shows figures to the test's criteria whose evaluator is "figure"."""
    case = request.node.stash.get(CASE, None)
    if not (questions := [each.id for each in (case.criteria if case else ()) if each.evaluator == FIGURE]):
        raise UsageError('qa_figure needs @pytest.mark.trial(criteria=[{"text": "...", "evaluator": "figure"}]).')
    return FigureHandle(qa_tools(FIGURE), questions, request.config.rootpath)


def pytest_itemcollected(item: pytest.Item) -> None:
    case = item.stash.get(CASE, None)
    if not case or case.scenario.tasks or "qa_figure" not in getattr(item, "fixturenames", ()):
        return
    if all(each.evaluator == FIGURE for each in case.criteria):
        item.stash[CASE] = case.but(script=())
