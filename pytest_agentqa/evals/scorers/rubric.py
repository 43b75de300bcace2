"""Judges that choose one answer of several, or give a score."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Final, Literal

from pydantic import Field, create_model

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.extensions import EvaluatorContext
from pytest_agentqa.core.text import as_json
from pytest_agentqa.evals.scorers.scorer import Form, Scorer, about, ask, prompt
from pytest_agentqa.evals.types import Evaluable, Evaluation

UNSURE: Final = "unsure"
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\w+)\}|\{(?:eval_input|eval_output|expectation)[.\[]")


class Choice(Form):
    reason: str
    answer: str


@cache
def choice_of(answers: tuple[str, ...]) -> type[Choice]:
    allowed: Any = Literal[(*answers, UNSURE)]
    return create_model("Choice", __base__=Choice, answer=(allowed, ...))


class Judge(Scorer):
    """A scorer that asks a model."""

    model: str | None = None
    """In place of the evaluator's model."""

    def expected(self, evaluable: Evaluable) -> Any:
        if _is_blank(expectation := super().expected(evaluable)):
            raise UsageError(f'{type(self).__name__} needs an "expectation" that is not empty.')
        return expectation


def _is_blank(value: Any) -> bool:
    """No output conflicts with it, so a judge would pass any."""
    return not value.strip() if isinstance(value, str) else value in (None, [], {})


class Rubric(Judge):
    """A file of rubrics/: what the judge is asked, what it is shown, and the score of each answer."""

    written: ClassVar[Json]
    threshold: float = Field(default=0.5, gt=0, le=1)
    criteria: str | None = None
    language: str | None = None

    async def score(self, evaluable: Evaluable, context: EvaluatorContext) -> Evaluation:
        scores = self.written.get("scores", {"yes": 1, "no": 0})
        needs = self.written.get("needs_one_of", [])
        shown = needs + self.written.get("takes", [])
        for option in {"criteria", "language"} - set(shown):
            if getattr(self, option) is not None:
                raise UsageError(f'{type(self).__name__} takes no "{option}". ClosedQA judges by criteria of your own.')
        material = {"input": evaluable.input, "output": evaluable.output}
        given = evaluable.eval_metadata | self.model_dump(exclude_none=True) | {"expectation": evaluable.expectation}
        material |= {name: given[name] for name in shown if given.get(name) is not None}
        if needs and all(_is_blank(material.get(name)) for name in needs):
            raise UsageError(
                f"{type(self).__name__} needs the entry to have {' or '.join(map(as_json, needs))}, and not empty."
            )
        instructions = f"{self.written['ask'].strip()}\n{prompt('choice').format(answers=', '.join(scores))}"
        chosen = await ask(context, about(instructions, material), choice_of(tuple(scores)), self.model)
        return Evaluation(scores.get(chosen.answer), chosen.reason)


def _rubric_class(path: Path) -> type[Rubric]:
    rubric = create_model(path.stem, __base__=Rubric)
    rubric.written = tomllib.loads(path.read_text(encoding="utf-8"))
    return rubric


RUBRICS = {path.stem: _rubric_class(path) for path in Path(__file__).with_name("rubrics").glob("*.toml")}


class _Grade(Form):
    reason: str
    score: float | None = Field(ge=0, le=1, strict=True)


class TemplateJudge(Judge):
    name: str
    template: str
    threshold: float = Field(default=0.7, gt=0, le=1)

    async def score(self, evaluable: Evaluable, context: EvaluatorContext) -> Evaluation:
        def filled(found: re.Match[str]) -> str:
            if found[1] == "expectation":
                return as_json(self.expected(evaluable))
            values = {"eval_input": evaluable.input, "eval_output": evaluable.output}
            if found[1] in values:
                return as_json(values[found[1]])
            return found[0] if found[1] else found[0][0]  # An unknown name stays, and a doubled brace becomes one.

        text = _PLACEHOLDER.sub(filled, self.template)
        messages = [{"role": "system", "content": prompt("grade")}, {"role": "user", "content": text}]
        grade = await ask(context, messages, _Grade, self.model)
        return Evaluation(grade.score, grade.reason)


def create_llm_evaluator(
    name: str, prompt_template: str, *, model: str | None = None, threshold: float = 0.7
) -> TemplateJudge:
    """A judge of your own. The template takes {eval_input}, {eval_output} and {expectation}, each filled in as JSON."""
    found = list(_PLACEHOLDER.finditer(prompt_template))
    if any(match[0][-1] in ".[" for match in found):
        raise UsageError(f"The template of {name} uses a key or an index. Use the whole value, as in {{eval_output}}.")
    if "eval_output" not in (match[1] for match in found):
        raise UsageError(f"The template of {name} has no {{eval_output}}, so the judge would not see the output.")
    return TemplateJudge(name=name, template=prompt_template, model=model, threshold=threshold)


def create_agent_evaluator(name: str, criteria: str) -> Rubric:
    """ClosedQA with these criteria. With `model = "agent"`, a coding agent is the judge."""
    return RUBRICS["ClosedQA"](criteria=criteria)
