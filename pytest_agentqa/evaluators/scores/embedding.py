"""Likeness of meaning, as an embedding model sees it."""

import math

from pydantic import Field

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.evals import Evaluable, Evaluation, as_text
from pytest_agentqa.core.extensions import EvaluatorContext
from pytest_agentqa.evaluators.scores import similarity
from pytest_agentqa.evaluators.scores.asking import DryRun, Form, remembered
from pytest_agentqa.evaluators.scores.scorer import Scorer


class _Cosine(Form):
    cosine: float = Field(allow_inf_nan=False)


class EmbeddingSimilarity(Scorer):
    """The cosine. A sentence and its negation are close, so no threshold below 1 is safe as a default."""

    model: str | None = None
    prefix: str = ""

    async def score(self, evaluable: Evaluable, judging: EvaluatorContext) -> Evaluation:
        pair = evaluable.output, self.expected(evaluable)
        if similarity.equal(*pair):
            return Evaluation(1, "It equals the expectation.")
        if not all(as_text(each).strip() for each in pair):
            return Evaluation(0, "One of the two is empty.")
        if judging.settings.dry_run:
            raise DryRun
        texts = [judging.bench.redact(self.prefix + as_text(each)) for each in pair]

        async def afresh() -> Json:
            vectors = (await judging.models.embed(texts, self.model)).vectors
            sizes = [math.hypot(*each) for each in vectors]
            if (
                len(vectors) != 2
                or len(vectors[0]) != len(vectors[1])
                or not all(0 < each < math.inf for each in sizes)
            ):
                raise HarnessError("The embedding model did not give one usable vector for each text.")
            return {"cosine": math.fsum(one * other for one, other in zip(*vectors, strict=True)) / math.prod(sizes)}

        found = await remembered(judging, [judging.models.identity("embedding", self.model), texts], afresh, _Cosine)
        advice = ' To pass close wording, give it a "threshold".' * (self.threshold == 1)
        return Evaluation(max(0, min(similarity.ALMOST, found.cosine)), f"It differs from the expectation.{advice}")
