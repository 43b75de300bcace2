"""Scores for retrieval and its answers. A model labels statements, in one request, and code does the arithmetic."""

import re
from collections import Counter
from typing import Any, Literal

from pydantic import Field

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.extensions import EvaluatorContext
from pytest_agentqa.core.text import as_json
from pytest_agentqa.evals.scorers.rubric import UNSURE, Judge
from pytest_agentqa.evals.scorers.scorer import Form, FormT, about, ask, prompt
from pytest_agentqa.evals.types import Evaluable, Evaluation


class _Checked(Form):
    statement: str
    label: Literal["yes", "no", "unsure"]


class _Checks(Form):
    statements: list[_Checked]


class _Compared(Form):
    statement: str
    label: Literal["both", "extra", "missing", "conflict", "unsure"]


class _Comparison(Form):
    statements: list[_Compared]


class _Needed(Form):
    reason: str
    needed: list[int]


class _Labelling(Judge):
    async def _ask(self, context: EvaluatorContext, form: type[FormT], /, **material: Any) -> FormT:
        name = next(base.__name__ for base in type(self).__mro__ if base.__module__ == __name__)
        return await ask(context, about(prompt(name), material), form, self.model)

    async def _share(self, context: EvaluatorContext, flaw: str, material: Json) -> Evaluation:
        """Unsure, if it is the unsure statements that decide."""
        statements = (await self._ask(context, _Checks, **material)).statements
        if not statements:
            return Evaluation(None, "The output makes no statement.")
        counts = Counter(claim.label for claim in statements)
        least, most = counts["yes"] / len(statements), 1 - counts["no"] / len(statements)
        reason = f"{counts['yes']} of {len(statements)} statements hold."
        if unsupported := [claim.statement for claim in statements if claim.label != "yes"]:
            reason += f" {flaw}: {as_json(unsupported)}."
        return Evaluation(None if counts[UNSURE] and least < self.threshold <= most else least, reason)


class Faithfulness(_Labelling):
    """The share of the output's statements that the context supports."""

    async def score(self, evaluable: Evaluable, context: EvaluatorContext) -> Evaluation:
        material = {"input": _question(evaluable), "context": self.context_of(evaluable), "output": evaluable.output}
        return await self._share(context, "Not in the context", material)


class AnswerRelevancy(_Labelling):
    """The share of the output's statements that help to answer the input."""

    threshold: float = Field(default=0.7, gt=0, le=1)

    async def score(self, evaluable: Evaluable, context: EvaluatorContext) -> Evaluation:
        return await self._share(
            context, "Beside the point", {"input": _question(evaluable), "output": evaluable.output}
        )


class AnswerCorrectness(_Labelling):
    """F1 of the output's statements against the expectation's. One conflict makes it 0."""

    threshold: float = Field(default=0.7, gt=0, le=1)

    async def score(self, evaluable: Evaluable, context: EvaluatorContext) -> Evaluation:
        material = {"input": evaluable.input, "expectation": self.expected(evaluable), "output": evaluable.output}
        statements = (await self._ask(context, _Comparison, **material)).statements
        counts = Counter(claim.label for claim in statements)
        reason = " ".join(
            f"{claim.label.capitalize()}: {claim.statement}" for claim in statements if claim.label != "both"
        )
        if counts["conflict"]:
            return Evaluation(0, reason)
        if counts[UNSURE] or not statements:
            return Evaluation(None, reason)
        return Evaluation(2 * counts["both"] / (counts["both"] + len(statements)), reason or "All statements agree.")


class ContextRelevancy(_Labelling):
    """The share of the context, by length, that helps to answer the input."""

    threshold: float = Field(default=0.5, gt=0, le=1)

    async def score(self, evaluable: Evaluable, context: EvaluatorContext) -> Evaluation:
        sentences = dict(enumerate(_sentences(self.context_of(evaluable)), 1))
        if not sentences:
            return Evaluation(0, "The context is empty.")
        picked = await self._ask(context, _Needed, input=_question(evaluable), context=sentences)
        needed = sum(len(sentences.get(number, "")) for number in set(picked.needed))
        return Evaluation(needed / sum(map(len, sentences.values())), picked.reason)


def _question(evaluable: Evaluable) -> Any:
    return evaluable.eval_input[0].value or evaluable.input


def _sentences(context: Any) -> list[str]:
    if isinstance(context, str):
        return [sentence for sentence in re.split(r"(?<=[.!?。])\s+|\n+", context) if sentence.strip()]
    if isinstance(context, list):
        return [sentence for item in context for sentence in _sentences(item)]
    if isinstance(context, dict):
        return [
            sentence
            for key, value in context.items()
            for sentence in _sentences(value if isinstance(value, str | list | dict) else f"{key}: {as_json(value)}")
        ]
    return [as_json(context)]
