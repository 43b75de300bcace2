"""An evaluator that the user wrote: a function, a class, a factory, or one of ours with its options set."""

import copy
import inspect
import json
import numbers
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from pydantic import Field

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import HarnessError, UsageError
from pytest_agentqa.core.extensions import EvaluatorContext
from pytest_agentqa.evals.scorers.scorer import Scorer
from pytest_agentqa.evals.types import Evaluable, Evaluation
from pytest_agentqa.evals.usercode import Crashed, resolve, user_code_runner


class _Function(Scorer):
    reference: str
    function: Callable[..., Any]
    threshold: float = Field(default=0.5, gt=0, le=1)

    async def score(self, evaluable: Evaluable, context: EvaluatorContext) -> Evaluation:
        try:
            given = await (await user_code_runner(context.bench)).call(self.function, copy.deepcopy(evaluable))
        except Crashed as crash:
            if isinstance(crash.error, AssertionError):
                return Evaluation(0, str(crash.error) or crash.trace)
            raise _broken(self.reference, crash) from None
        score = getattr(given, "score", given)
        if score is None and given is not None:
            return Evaluation(None, str(getattr(given, "reasoning", "")))
        score = score.item() if hasattr(score, "item") else score
        if not (isinstance(score, numbers.Real) and 0 <= float(score) <= 1):
            raise UsageError(
                f"{self.reference} must return an Evaluation, a bool or a number from 0 to 1, not {score!r}."
            )
        return Evaluation(float(score), str(getattr(given, "reasoning", "")))


async def scorer_for(options: Json, context: EvaluatorContext) -> Scorer:
    """Made once for a dataset."""
    bench = context.bench

    @asynccontextmanager
    async def made() -> AsyncIterator[Scorer]:
        try:
            yield await (await user_code_runner(bench)).call(_make, dict(options), context)
        except Crashed as crash:
            raise _broken(options["reference"], crash) from None

    return await bench.shared((bench.case.path, json.dumps(options)), made)


def _make(options: Json, context: EvaluatorContext) -> Scorer:
    reference = options.pop("reference", "")
    threshold = {"threshold": options.pop("threshold")} if "threshold" in options else {}
    found = resolve(reference, context.root, context.bench.case.path.parent)
    if inspect.isclass(found) or (inspect.isfunction(found) and _is_factory(found, options)):
        found, options = found(**options), {}
    if isinstance(found, Scorer):
        return found.read(dict(found) | options | threshold)
    if not callable(found):
        raise UsageError(f"{reference} can't be called. Name a function, a class or a built-in evaluator.")
    return _Function(reference=reference, function=partial(found, **options), **threshold)


def _is_factory(function: Callable[..., Any], options: Json) -> bool:
    """It needs nothing but its options, and so has no place for an Evaluable."""
    first = next(iter(inspect.signature(function).parameters.values()), None)
    return (
        first is None
        or first.name in options
        or first.default is not first.empty
        or first.kind in (first.KEYWORD_ONLY, first.VAR_KEYWORD)
    )


def _broken(reference: str, crash: Crashed) -> HarnessError:
    return HarnessError(f"The evaluator {reference} failed. {crash}\n{crash.trace}".strip())
