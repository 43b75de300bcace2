"""Evaluators that score an app's output. Their code is imported when one is used."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from pytest_agentqa.core.case import Criterion
from pytest_agentqa.core.extensions import Evaluator, EvaluatorContext
from pytest_agentqa.core.result import Evidence, Judgment
from pytest_agentqa.evals.figure import FIGURE
from pytest_agentqa.evals.types import OWN_EVALUATOR

RUBRICS = Path(__file__).with_name("rubrics")
_MODULES = {
    "matchers": (
        "EmbeddingSimilarity",
        "ExactMatch",
        "JSONDiff",
        "LevenshteinMatch",
        "ListContains",
        "NumericDiff",
        "ValidJSON",
    ),
    "statements": ("AnswerCorrectness", "AnswerRelevancy", "ContextRelevancy", "Faithfulness"),
}


@cache
def built_in_names() -> dict[str, str]:
    """The module of each."""
    rubrics = {path.stem: "rubric" for path in RUBRICS.iterdir()}
    return rubrics | {name: module for module, names in _MODULES.items() for name in names}


@cache
def built_in(name: str) -> Any:
    """Its class."""
    module = import_module(f"{__name__}.{built_in_names()[name]}")
    return getattr(module, name, None) or module.rubric_class(name)


class Scores:
    async def judge(
        self, criteria: Sequence[Criterion], evidence: Evidence, judging: EvaluatorContext
    ) -> Sequence[Judgment]:
        from pytest_agentqa.evals.scorers.judging import judge_all

        return await judge_all(criteria, evidence, judging)


@cache
def _evaluators() -> dict[str, Evaluator]:
    return dict.fromkeys([*built_in_names(), OWN_EVALUATOR, FIGURE], Scores())


def pytest_agentqa_evaluators() -> dict[str, Evaluator]:
    return _evaluators()
