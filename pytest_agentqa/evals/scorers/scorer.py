"""What scorers share: their base class, and asking a judge, whose answer is cached by its exact input."""

import hashlib
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pytest_agentqa.core.data import Data, Json, explain
from pytest_agentqa.core.errors import HarnessError, UsageError
from pytest_agentqa.core.extensions import EvaluatorContext
from pytest_agentqa.core.model import Model, Role
from pytest_agentqa.core.text import as_json, clip
from pytest_agentqa.evals.types import Evaluable, Evaluation
from pytest_agentqa.files import write_whole

CACHE_FORMAT = 1
LONGEST_PROMPT = 400_000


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

    async def score(self, evaluable: Evaluable, context: EvaluatorContext) -> Evaluation:
        raise NotImplementedError

    def expected(self, evaluable: Evaluable) -> Any:
        if evaluable.expectation is None:
            raise UsageError(f'{type(self).__name__} needs the entry to have an "expectation".')
        return evaluable.expectation

    def context_of(self, evaluable: Evaluable) -> Any:
        """What the app retrieved."""
        injected = {name: value for name, value in evaluable.eval_input if name != "input_data"}
        if not (retrieved := evaluable.eval_metadata.get("context") or injected):
            raise UsageError(f'{type(self).__name__} needs "context" in eval_metadata, or inputs in eval_input.')
        return retrieved


class Form(BaseModel):
    """The shape of a judge's answer."""

    model_config = ConfigDict(defer_build=True, json_schema_extra={"additionalProperties": False})


FormT = TypeVar("FormT", bound=Form)


class DryRun(Exception):
    """The question was kept, and not asked."""


class Unscored(Exception):
    """There is an answer to report, and nothing to hold it to."""


def prompt(name: str) -> str:
    return Path(__file__).with_name("prompts").joinpath(f"{name}.md").read_text(encoding="utf-8").strip()


def about(instructions: str, material: Json) -> list[Json]:
    """What is judged goes as JSON, in a message of its own, so that it can't pose as our instructions."""
    system = f"{instructions.strip()}\n\n{prompt('material')}"
    return [{"role": "system", "content": system}, {"role": "user", "content": as_json(material)}]


async def ask(
    context: EvaluatorContext, messages: list[Json], form: type[FormT], model: str | None, role: Role = "evaluator"
) -> FormT:
    shown = context.bench.redact(_as_text(messages))
    if len(shown) > LONGEST_PROMPT:
        raise UsageError(f"The judge's prompt is over the limit of {LONGEST_PROMPT:,} characters. Judge less at once.")
    if context.settings.dry_run:
        context.bench.keep("prompt.txt", shown)
        raise DryRun

    async def afresh() -> Json:
        return (await answered(context.models.get(role, model), messages, form)).model_dump()

    return await remembered(
        context, context.models.identity(role, model), [shown, form.model_json_schema()], afresh, form
    )


async def answered(judge: Model, messages: list[Json], form: type[FormT]) -> FormT:
    """It is asked again once for a reply of the wrong form, and never for a nicer answer."""
    for _ in range(2):
        reply = await judge.complete(messages, schema=form.model_json_schema())
        try:
            return form.model_validate_json(reply.text)
        except ValidationError as error:
            flaw = explain(error, form)
    raise HarnessError(f"{judge.name} gave two unusable replies: {flaw} It said: {clip(reply.text, 200)!r}")


async def remembered(
    context: EvaluatorContext, model: str, question: list[Any], afresh: Callable[[], Awaitable[Json]], form: type[FormT]
) -> FormT:
    """Live mode asks again. A file that can't be read or written costs only a call."""
    folder = context.settings.judge_cache or context.root / ".agentqa" / "judgments"
    path, asked = folder / f"{_digest([model, *question])}.json", _digest(question)
    if context.settings.mode == "replay" and not model and folder.is_dir():
        # Where several models have answered, the user must say whose answer counts.
        answers = _files_by_question(folder, folder.stat().st_mtime_ns).get(asked, [])
        path = answers[0] if len(answers) == 1 else path
    if context.settings.mode != "live":
        with suppress(OSError, ValueError, KeyError, TypeError):
            return form.model_validate(json.loads(path.read_bytes())["answer"])
    answer = await afresh()
    with suppress(OSError):
        write_whole(path, json.dumps({"format": CACHE_FORMAT, "question": asked, "answer": answer}, indent=2) + "\n")
        if not context.settings.judge_cache:
            write_whole(folder / ".gitignore", "*\n")
    return form.model_validate(answer)


def _digest(question: list[Any]) -> str:
    return hashlib.sha256(json.dumps([CACHE_FORMAT, question]).encode()).hexdigest()[:32]


@lru_cache(maxsize=4)
def _files_by_question(folder: Path, changed: int) -> dict[str, list[Path]]:
    """`changed`: the folder's time, so that it is read again when it has gained a file."""
    files: dict[str, list[Path]] = {}
    for path in folder.glob("*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            files.setdefault(json.loads(path.read_bytes())["question"], []).append(path)
    return files


def _as_text(messages: list[Json]) -> str:
    """An image is written as its digest."""
    lines = []
    for message in messages:
        content = message["content"]
        lines.append(f"[{message['role']}]")
        parts: list[Json] = [{"text": content}] if isinstance(content, str) else content
        for part in parts:
            image = part.get("image_url", {}).get("url")
            lines.append(f"[image {hashlib.sha256(image.encode()).hexdigest()[:32]}]" if image else part["text"])
    return "\n".join(lines)
