"""One question about a figure, in one single-turn request. The judge that sees it is never told which answer passes."""

import base64
import json
import struct
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import Field, StrictFloat, StrictInt, model_validator

from pytest_agentqa.core.case import Text, Texts
from pytest_agentqa.core.data import Data, Json, nearest
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.extensions import EvaluatorContext
from pytest_agentqa.core.model import image_part
from pytest_agentqa.core.receipt import Artifact, Receipt
from pytest_agentqa.core.text import as_json
from pytest_agentqa.evals.figure import FIGURE, Figure, figure_from, read_figure
from pytest_agentqa.evals.scorers.rubric import UNSURE, Choice, choice_of
from pytest_agentqa.evals.scorers.scorer import Form, FormT, Options, Unscored, about, ask, prompt
from pytest_agentqa.evals.scorers.similarity import is_number
from pytest_agentqa.evals.types import Evaluable, Evaluation, NamedData, as_text

MOST_FIGURES = 4
_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".json")
MOST_TRACES = 20
MOST_POINTS = 60
_SERIES = ("x", "y", "z", "labels", "values", "r", "theta", "open", "high", "low", "close", "lat", "lon", "value")
_FORMATS = {"i1": "b", "u1": "B", "u1c": "B", "i2": "h", "u2": "H", "i4": "i", "u4": "I", "f4": "f", "f8": "d"}


class Example(Data):
    figure: str
    answer: str
    why: str = ""
    question: str | None = None
    """None: it is an example for each question."""


class Reading(Form):
    reason: str
    answer: float | None = Field(strict=True, allow_inf_nan=False)


class FigureJudge(Options):
    choices: Texts = ("yes", "no")
    open: bool = False
    """The judge answers in its own words, or with a number if one is expected."""
    expect: Text | StrictInt | Annotated[StrictFloat, Field(allow_inf_nan=False)] | None = None
    """With choices, the default is "yes". An open answer with none is only reported."""
    tolerance: float = Field(default=0, ge=0, allow_inf_nan=False)
    """How far a number may be from the expected one."""
    context: str = ""
    references: Texts = Field(default=(), max_length=4)
    examples: tuple[Example, ...] = Field(default=(), max_length=6)
    output: str | None = None
    """The name of the output that is the figure."""
    reveal: bool = False
    """Whether the judge is shown the app's other outputs, such as the answer that it computed."""
    model: str | None = None

    @model_validator(mode="after")
    def _answers_fit_the_question(self) -> Self:
        if self.tolerance and not (self.open and is_number(self.expect)):
            raise ValueError('"tolerance" needs "open", and a number in "expect"')
        if self.open:
            if "choices" in self.model_fields_set:
                raise ValueError('an "open" question has no "choices"')
            return self
        if len(set(self.choices) - {UNSURE}) < max(2, len(self.choices)):
            raise ValueError(f'"choices" needs two or more different answers, other than "{UNSURE}"')
        for answer in (self._passing_choice, *(example.answer for example in self.examples)):
            if answer not in self.choices:
                raise ValueError(f'"{answer}" is not among the "choices"')
        return self

    @property
    def _passing_choice(self) -> str | float:
        return "yes" if self.expect is None else self.expect

    async def answer(
        self, question: str, evaluable: Evaluable | None, receipt: Receipt, context: EvaluatorContext
    ) -> Evaluation:
        if evaluable:
            figures, others = self._among_outputs(evaluable, context)
        else:
            figures, others = [read_figure(artifact.path, context.folder) for artifact in _figures_in(receipt)], {}
        if len(figures) > MOST_FIGURES:
            raise UsageError(f"A question has {len(figures)} figures, and the limit is {MOST_FIGURES}. Split it.")
        parts = [_text(prompt(FIGURE))]
        if background := self.context or (evaluable and evaluable.eval_metadata.get("context")):
            parts.append(_text(f"Background: {as_text(background)}"))
        for example in self.examples:
            if example.question in (None, question):
                label = f'An example, for which the answer is "{example.answer}". {example.why}'.strip()
                parts += _labelled(label, read_figure(example.figure, context.root))
        for path in self.references:
            parts += _labelled("A reference figure, for comparison.", read_figure(path, context.root))
        for figure in figures:
            parts += _labelled("The figure to judge.", figure)
        if self.reveal and others:
            parts.append(_text(f"What the app computed, which may be wrong: {as_json(others)}"))
        if not self.open:
            return await self._choose(question, parts, context)
        if isinstance(self.expect, int | float):
            return await self._read_number(question, self.expect, parts, context)
        return await self._describe(question, parts, context)

    async def _ask(self, question: str, parts: list[Json], form: type[FormT], context: EvaluatorContext) -> FormT:
        content = [*parts, _text(f"Question: {question}")]
        return await ask(context, [{"role": "user", "content": content}], form, self.model, "figure")

    async def _choose(self, question: str, parts: list[Json], context: EvaluatorContext) -> Evaluation:
        asked = f"{question}\nAnswers: {as_json([*self.choices, UNSURE])}"
        chosen = await self._ask(asked, parts, choice_of(self.choices), context)
        score = None if chosen.answer == UNSURE else float(chosen.answer == self._passing_choice)
        return Evaluation(score, _said(chosen))

    async def _read_number(
        self, question: str, expected: float, parts: list[Json], context: EvaluatorContext
    ) -> Evaluation:
        read = await self._ask(f"{question}\n{prompt('figure_number')}", parts, Reading, context)
        if read.answer is None:
            return Evaluation(None, read.reason)
        # As decimals, so that 1.1 is within 0.1 of 1.
        near = abs(Decimal(str(read.answer)) - Decimal(str(expected))) <= Decimal(str(self.tolerance))
        wanted = f"{expected} ± {self.tolerance:.15g}" if self.tolerance else str(expected)
        return Evaluation(float(near), f"The judge read {read.answer:.15g}, and {wanted} was expected. {read.reason}")

    async def _describe(self, question: str, parts: list[Json], context: EvaluatorContext) -> Evaluation:
        """The answer is compared in a second request, so that whoever sees the figure never sees what is expected."""
        given = await self._ask(f"{question}\n{prompt('figure_open')}", parts, Choice, context)
        if given.answer.strip(" .\n").casefold() in ("", UNSURE):
            return Evaluation(None, given.reason)
        if self.expect is None:
            raise Unscored(f'{_said(given)} With no "expect", the answer is only reported.')
        material = {"question": question, "answer": given.answer, "expected": self.expect}
        messages = about(prompt("figure_comparison"), material)
        agrees = await ask(context, messages, choice_of(("yes", "no")), self.model, "figure")
        score = None if agrees.answer == UNSURE else float(agrees.answer == "yes")
        return Evaluation(score, f'{_said(given)} Expected "{self.expect}". {agrees.reason}')

    def _among_outputs(self, evaluable: Evaluable, context: EvaluatorContext) -> tuple[list[Figure], Json]:
        outputs = evaluable.eval_output
        if len(outputs) == 1 and isinstance(outputs[0].value, dict) and not _is_figure(outputs[0].value):
            outputs = list(map(NamedData._make, outputs[0].value.items()))
        names = {name for name, _ in outputs}
        if self.output and self.output not in names:
            raise UsageError(f'The app gave no output "{self.output}". {nearest(self.output, names)}')
        chosen = {self.output} if self.output else {name for name, value in outputs if _is_figure(value)}
        if not chosen:
            raise UsageError("None of the app's outputs is a figure: an image, its path, or Plotly's JSON.")
        figures = [figure_from(value, context.root) for name, value in outputs if name in chosen]
        return figures, {name: value for name, value in outputs if name not in chosen}


def _said(choice: Choice) -> str:
    return f'The judge answered "{choice.answer}". {choice.reason}'


def latest_shown(checks: Sequence[Receipt]) -> Receipt | None:
    return next((check for check in reversed(checks) if _figures_in(check)), None)


def _figures_in(receipt: Receipt) -> list[Artifact]:
    return [artifact for artifact in receipt.artifacts if artifact.name.startswith(f"{FIGURE}.")]


def _is_figure(value: object) -> bool:
    try:
        return (isinstance(value, str) and value.lower().endswith(_ENDINGS)) or bool(Figure.of(value))
    except UsageError:
        return False


def _labelled(label: str, figure: Figure) -> list[Json]:
    if figure.kind == "json":
        summary = plotly_summary(json.loads(figure.content))
        return [_text(f"{label} It is a Plotly figure, summarised: {as_json(summary)}")]
    return [_text(label), image_part(figure.content, f"image/{figure.kind}")]


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def plotly_summary(plot: Json) -> Json:
    """Titles and the shape of each trace. Annotations are left out, since they often state the app's own result."""
    try:
        layout, traces = plot.get("layout") or {}, plot["data"]
        axes = {
            name: {"title": _title(axis)} | {key: axis[key] for key in ("type", "range", "autorange") if key in axis}
            for name, axis in layout.items()
            if name[1:5] == "axis"
        }
        left_out = {"traces_left_out": len(traces) - MOST_TRACES} if len(traces) > MOST_TRACES else {}
        return {
            "title": _title(layout),
            **axes,
            "traces": [_trace(trace) for trace in traces[:MOST_TRACES]],
            **left_out,
        }
    except (AttributeError, KeyError, TypeError, ValueError, struct.error) as error:
        raise UsageError(f"The figure is not as Plotly writes one: {error!r}") from None


def _title(part: Json) -> Any:
    title = part.get("title")
    return title.get("text") if isinstance(title, dict) else title


def _trace(trace: Json) -> Json:
    series = {key: _values(trace[key]) for key in _SERIES if trace.get(key) is not None}
    about: Json = {key: trace[key] for key in ("type", "name", "mode", "visible", "xaxis", "yaxis") if key in trace}
    # The same places in each series, so that points stay paired; and the extremes, so that no spike is lost.
    longest = max(map(len, series.values()), default=0)
    places = {*_spread(longest), *(at for values in series.values() for at in _extremes(values))}
    if grid := any(isinstance(values[0], list) for values in series.values() if values):
        about["note"] = "The grid is sampled evenly."
    for key, values in series.items():
        kept = _spread(len(values), 20) if grid else sorted(at for at in places if at < len(values))
        about[key] = [_brief(values[at]) for at in kept]
        if len(kept) < len(values):
            numbers = [cell for row in values for cell in (row if isinstance(row, list) else [row]) if is_number(cell)]
            span = {"min": min(numbers), "max": max(numbers)} if numbers else {}
            about[f"{key}_in_full"] = {"count": len(values), **span}
    return about


def _values(given: Any) -> list[Any]:
    """Plotly 6 writes arrays as base64."""
    if not isinstance(given, dict):
        return given if isinstance(given, list) else [given]
    flat = [
        number for (number,) in struct.iter_unpack(f"<{_FORMATS[given['dtype']]}", base64.b64decode(given["bdata"]))
    ]
    _, *inner = str(given.get("shape", "")).split(",")
    return [flat[at : at + int(inner[0])] for at in range(0, len(flat), int(inner[0]))] if inner else flat


def _spread(count: int, most: int = MOST_POINTS) -> list[int]:
    return list(range(count)) if count <= most else [at * (count - 1) // (most - 1) for at in range(most)]


def _extremes(values: list[Any]) -> list[int]:
    places = [at for at, value in enumerate(values) if is_number(value)]
    return [min(places, key=values.__getitem__), max(places, key=values.__getitem__)] if places else []


def _brief(value: Any) -> Any:
    if isinstance(value, list):
        return [_brief(value[at]) for at in _spread(len(value), 20)]
    return float(f"{value:.8g}") if isinstance(value, float) else value
