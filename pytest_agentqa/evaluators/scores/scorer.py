"""A scorer is its options and one method."""

from typing import Any, Self

from pydantic import Field, ValidationError

from pytest_agentqa.core.data import Data, Json, explain
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.evals import Evaluable, Evaluation
from pytest_agentqa.core.extensions import EvaluatorContext


class Options(Data):
    @classmethod
    def read(cls, options: Json) -> Self:
        try:
            return cls.model_validate(options, by_name=True)
        except ValidationError as error:
            raise UsageError(f"The options of {cls.__name__}: {explain(error, cls)}") from None


class Scorer(Options):
    threshold: float = Field(default=1, gt=0, le=1)
    """The least score that passes."""

    async def score(self, evaluable: Evaluable, judging: EvaluatorContext) -> Evaluation:
        raise NotImplementedError

    def expected(self, evaluable: Evaluable) -> Any:
        if evaluable.expectation is None:
            raise UsageError(f'{type(self).__name__} needs the entry to have an "expectation".')
        return evaluable.expectation

    def context_of(self, evaluable: Evaluable) -> Any:
        """What the app retrieved."""
        injected = {name: value for name, value in evaluable.eval_input if name != "input_data"}
        if not (context := evaluable.eval_metadata.get("context") or injected):
            raise UsageError(f'{type(self).__name__} needs "context" in eval_metadata, or inputs in eval_input.')
        return context
