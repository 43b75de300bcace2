"""Scorers that compare values, with no judge. Each passes only an equal value until a threshold is set."""

import asyncio
import json
import math
from contextlib import suppress
from itertools import islice
from typing import Any

from pydantic import Field

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import HarnessError, UsageError
from pytest_agentqa.core.extensions import EvaluatorContext
from pytest_agentqa.core.json_schema import misspelt_keyword, unchecked_format
from pytest_agentqa.core.text import as_json
from pytest_agentqa.evals.scorers import similarity
from pytest_agentqa.evals.scorers.scorer import DryRun, Form, Scorer, remembered
from pytest_agentqa.evals.types import Evaluable, Evaluation, as_text

_EQUAL = Evaluation(1, "It equals the expectation.")


class _Matcher(Scorer):
    async def score(self, evaluable: Evaluable, context: EvaluatorContext) -> Evaluation:
        output, expected = self._read(evaluable.output, self.expected(evaluable))
        if not (found := list(islice(similarity.differences(output, expected), 5))):
            return _EQUAL
        return Evaluation(await asyncio.to_thread(self._likeness, output, expected), " ".join(found))

    def _read(self, output: Any, expected: Any) -> tuple[Any, Any]:
        return output, expected

    def _likeness(self, output: Any, expected: Any) -> float:
        return similarity.likeness(output, expected)


class ExactMatch(_Matcher):
    def _likeness(self, output: Any, expected: Any) -> float:
        return 0


class LevenshteinMatch(_Matcher):
    """One minus the edit distance over the longer length."""


class NumericDiff(_Matcher):
    """One minus the difference over the sum of the sizes."""

    def _read(self, output: Any, expected: Any) -> tuple[Any, Any]:
        if not similarity.is_number(expected):
            raise UsageError('NumericDiff needs an "expectation" that is a number, with no quotes around it.')
        return output, expected


class JSONDiff(_Matcher):
    """The mean likeness of all leaves."""

    def _read(self, output: Any, expected: Any) -> tuple[Any, Any]:
        return _parsed(output), _parsed(expected)


class ListContains(Scorer):
    """The same items in any order."""

    allow_extra_entities: bool = False

    async def score(self, evaluable: Evaluable, context: EvaluatorContext) -> Evaluation:
        output, expected = _parsed(evaluable.output), self.expected(evaluable)
        if not isinstance(expected, list) or (self.allow_extra_entities and not expected):
            raise UsageError('ListContains needs an "expectation" that is a list of the items to find.')
        if not isinstance(output, list):
            return Evaluation(0, f"Expected a list, got {as_json(output)}.")
        extra, missing = similarity.unmatched(output, expected)
        differences = {"Missing": missing, "Not expected": [] if self.allow_extra_entities else extra}
        if not any(differences.values()):
            return Evaluation(1, "It has the expected items.")
        found = len(expected) - len(missing) + await asyncio.to_thread(similarity.best_pairing, extra, missing)
        size = len(expected) if self.allow_extra_entities else max(len(output), len(expected))
        reason = " ".join(f"{label}: {as_json(items)}." for label, items in differences.items() if items)
        return Evaluation(min(similarity.ALMOST, found / size), reason)


class ValidJSON(Scorer):
    """An object or an array, which fits the schema if there is one."""

    json_schema: Json | None = Field(default=None, alias="schema")

    async def score(self, evaluable: Evaluable, context: EvaluatorContext) -> Evaluation:
        if slip := misspelt_keyword(self.json_schema) or unchecked_format(self.json_schema):
            raise UsageError(f"ValidJSON: {slip}")
        value = _parsed(evaluable.output)
        if not isinstance(value, dict | list):
            return Evaluation(0, "It is no JSON object or array.")
        try:
            json.dumps(value, allow_nan=False, default=str)
        except ValueError:
            return Evaluation(0, "It holds NaN or Infinity, which JSON does not allow.")
        flaw = await asyncio.to_thread(_flaw, value, self.json_schema) if self.json_schema else ""
        return Evaluation(0, flaw) if flaw else Evaluation(1, "It is valid JSON.")


def _flaw(value: Any, schema: Json) -> str:
    import jsonschema
    import referencing.exceptions

    formats = jsonschema.Draft202012Validator.FORMAT_CHECKER  # The default one knows "time" only as Draft 3 did.
    try:
        # With a registry of our own, a $ref is never fetched.
        jsonschema.validate(value, schema, registry=referencing.Registry(), format_checker=formats)
    except jsonschema.ValidationError as error:
        return f"At {error.json_path}: {error.message}."
    except (jsonschema.SchemaError, referencing.exceptions.Unresolvable) as error:
        raise UsageError(f"The schema of ValidJSON is wrong: {getattr(error, 'message', error)}") from None
    return ""


def _parsed(value: Any) -> Any:
    """Text that holds an object or an array, as that. Any other text stays text, so "1" is not 1."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            if isinstance(found := json.loads(value, parse_constant=int), dict | list):  # int refuses NaN.
                return found
    return value


class _Cosine(Form):
    cosine: float = Field(allow_inf_nan=False)


class EmbeddingSimilarity(Scorer):
    """The cosine. A sentence and its negation are close, so no threshold below 1 is safe as a default."""

    model: str | None = None
    prefix: str = ""

    async def score(self, evaluable: Evaluable, context: EvaluatorContext) -> Evaluation:
        pair = evaluable.output, self.expected(evaluable)
        if similarity.equal(*pair):
            return _EQUAL
        if not all(as_text(value).strip() for value in pair):
            return Evaluation(0, "One of the two is empty.")
        if context.settings.dry_run:
            raise DryRun
        texts = [context.bench.redact(self.prefix + as_text(value)) for value in pair]

        async def afresh() -> Json:
            vectors = (await context.models.embed(texts, self.model)).vectors
            sizes = [math.hypot(*vector) for vector in vectors]
            if (
                len(vectors) != 2
                or len(vectors[0]) != len(vectors[1])
                or not all(0 < size < math.inf for size in sizes)
            ):
                raise HarnessError("The embedding model did not give one usable vector for each text.")
            return {"cosine": math.fsum(one * other for one, other in zip(*vectors, strict=True)) / math.prod(sizes)}

        found = await remembered(context, context.models.identity("embedding", self.model), [texts], afresh, _Cosine)
        reason = "It differs from the expectation."
        if self.threshold == 1:
            reason += ' To pass close wording, give it a "threshold".'
        return Evaluation(max(0, min(similarity.ALMOST, found.cosine)), reason)
