"""The evaluator tells a bug from a wrong guess of the planner's, and looks over what was only observed."""

from collections.abc import Mapping
from textwrap import indent
from typing import Literal

from pydantic import ValidationError

from pytest_agentqa.core.data import Data, Json, explain
from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.model import Model
from pytest_agentqa.core.receipt import without_refs
from pytest_agentqa.core.text import clip
from pytest_agentqa.evaluators.evidence import object_schema
from pytest_agentqa.features.discover.state import Tried
from pytest_agentqa.features.discover.surveyor import PROMPTS
from pytest_agentqa.reports.explaining import explanation
from pytest_agentqa.reports.runs import receipts_of

_MOST_AT_ONCE = 25
_ROOM_FOR_STEPS = 3000
_ROOM_FOR_PAGE = 1500


class Opinion(Data):
    id: str
    reason: str
    answer: Literal["bug", "question", "fine"]
    title: str
    same_as: str


class _Reply(Data):
    trials: list[Opinion]


_TRIES = 2


async def review(
    model: Model, about: str, trials: Mapping[str, Tried], quotes: Mapping[str, str]
) -> dict[str, Opinion]:
    """All three are by item id, and so is `same_as`."""
    opinions: dict[str, Opinion] = {}
    ids = sorted(trials, key=lambda item: trials[item].result.verdict)  # Failures together, to find common causes.
    for start in range(0, len(ids), _MOST_AT_ONCE):
        items = {f"t{number}": item for number, item in enumerate(ids[start : start + _MOST_AT_ONCE], 1)}
        accounts = [_account(name, trials[item], quotes[item]) for name, item in items.items()]
        text = "\n\n".join([f"The description:\n{indent(about or '(none)', ' ')}", *accounts])
        for name, opinion in (await _ask(model, text, list(items))).items():
            opinions[items[name]] = opinion.but(same_as=items.get(opinion.same_as, ""))
    return opinions


def _account(name: str, tried: Tried, quote: str) -> str:
    result = tried.result
    (criterion,) = result.criteria
    if result.verdict == "PASS":
        return f"{name}: OBSERVED\n{indent(criterion.text, ' ')}"
    receipts = receipts_of(result, tried.run_folder)
    page = next((receipt.view for receipt in reversed(receipts) if receipt.view), "")
    parts = [
        f"Source: {criterion.source}" + (f', from "{quote}"' if quote else ""),
        clip(explanation(result.but(notes=()), receipts).rpartition("\nRerun:")[0], _ROOM_FOR_STEPS),
        f"The last page:\n{clip(without_refs(page), _ROOM_FOR_PAGE)}",
    ]
    return f"{name}: FAILED\n" + indent("\n".join(parts), " ")


async def _ask(model: Model, text: str, names: list[str]) -> dict[str, Opinion]:
    rules = (PROMPTS / "review.md").read_text(encoding="utf-8")
    messages: list[Json] = [{"role": "system", "content": rules}, {"role": "user", "content": text}]
    # With no $ref, which some providers refuse.
    schema = object_schema(trials={"type": "array", "items": Opinion.model_json_schema()})
    opinions: dict[str, Opinion] = {}
    for _ in range(_TRIES):
        reply = await model.complete(messages, schema=schema)
        try:
            opinions |= {opinion.id: opinion for opinion in _Reply.model_validate_json(reply.text).trials}
            complaint = f"There is no entry for: {', '.join(name for name in names if name not in opinions)}."
        except ValidationError as error:
            complaint = explain(error, _Reply)
        if opinions.keys() >= set(names):
            return {name: opinions[name] for name in names}
        messages += [reply.message, {"role": "user", "content": f"{complaint} Send the entries again, corrected."}]
    raise HarnessError(
        f"The evaluator {model.name} gave two unusable replies. {clip(complaint, 300)} "
        "Choose a better one with --agent-qa-evaluator-model."
    )
