"""One fresh request. It is repeated once for a reply of the wrong form, and never for a nicer answer."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pytest_agentqa.core.case import Criterion
from pytest_agentqa.core.data import Json, explain
from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.extensions import EvaluatorContext
from pytest_agentqa.core.model import image_part
from pytest_agentqa.core.receipt import MOST_SCREENSHOTS
from pytest_agentqa.core.result import Evidence, Judgment
from pytest_agentqa.core.text import clip
from pytest_agentqa.evaluators.evidence.dossier import dossier


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_ENTRY = _object(
    id=_TEXT,
    reason=_TEXT,
    answer=_TEXT | {"enum": ["supports", "contradicts", "insufficient"]},
    confidence={"type": "number"},
    receipt=_TEXT,
    quote=_TEXT,
    effect=_FLAG,
    covered=_FLAG,
    set_aside={"type": "array", "items": _object(receipt=_TEXT, reason=_TEXT)},
)
SCHEMA = _object(criteria={"type": "array", "items": _ENTRY})


class _Entry(BaseModel):
    """What is left out is read in the stricter way."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    id: str
    answer: Literal["supports", "contradicts", "insufficient"]
    confidence: float = Field(ge=0, le=1)
    reason: str = ""
    receipt: str | None = None
    quote: str | None = None
    effect: bool = True
    covered: bool = False
    set_aside: list[dict[str, str]] | None = None

    def judgment(self) -> Judgment:
        return Judgment(
            **self.model_dump(include={"answer", "confidence", "reason", "effect", "covered"}),
            criterion=self.id,
            receipt=self.receipt or "",
            quote=self.quote or "",
            set_aside={each.get("receipt", ""): each.get("reason", "") for each in self.set_aside or ()},
        )


class EvidenceJudge:
    async def judge(
        self, criteria: Sequence[Criterion], evidence: Evidence, context: EvaluatorContext
    ) -> list[Judgment]:
        model = context.models.get("evaluator")
        messages = _request(criteria, evidence, context.folder)
        reply = await model.complete(messages, schema=SCHEMA)
        judgments, complaints = _read(reply.text, criteria)
        misquoted = [each for each in judgments.values() if not _cites_truly(each, evidence)]
        complaints += [
            f"The quote for {each.criterion} is not in an indented line of {each.receipt!r}." for each in misquoted
        ]
        if complaints:
            again = {"role": "user", "content": " ".join([*complaints, "Send the whole JSON again, mended."])}
            reply = await model.complete([*messages, reply.message, again], schema=SCHEMA)
            mended, complaints = _read(reply.text, criteria)
            for first in misquoted:
                if (second := mended.get(first.criterion)) and second.answer == first.answer:
                    judgments[first.criterion] = first.but(receipt=second.receipt, quote=second.quote)
            judgments = mended | judgments
        if len(judgments) < len(criteria):
            raise HarnessError(
                f"The evaluator {model.name} gave two unusable replies. {' '.join(complaints)} Choose a "
                f"better one with --agent-qa-evaluator-model. It said: {clip(reply.text, 200)!r}"
            )
        return list(judgments.values())


def _request(criteria: Sequence[Criterion], evidence: Evidence, folder: Path) -> list[Json]:
    text = dossier(criteria, evidence)
    shots = [(each.id, shot) for each in evidence.receipts for shot in each.screenshots][-MOST_SCREENSHOTS:]
    parts: list[Json] = [{"type": "text", "text": text}]
    for receipt, shot in shots:
        parts += [
            {"type": "text", "text": f"The screenshot of {receipt}:"},
            image_part((folder / shot.path).read_bytes(), shot.media_type),
        ]
    prompt = Path(__file__).with_name("prompt.md").read_text(encoding="utf-8")
    return [{"role": "system", "content": prompt}, {"role": "user", "content": parts if shots else text}]


def _read(text: str, criteria: Sequence[Criterion]) -> tuple[dict[str, Judgment], list[str]]:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return {}, ["The reply is not JSON."]
    entries = data.get("criteria") if isinstance(data, dict) else data
    found: list[Judgment] = []
    complaints = []
    for entry in entries if isinstance(entries, list) else ():
        try:
            found.append(_Entry.model_validate(entry).judgment())
        except ValidationError as error:
            complaints.append(explain(error, _Entry))
    judgments = {}
    for criterion in criteria:
        mine = [each for each in found if each.criterion == criterion.id]
        if len(mine) == 1:
            judgments[criterion.id] = mine[0]
        else:
            complaints.append(f"Criterion {criterion.id} has {len(mine)} valid entries, not one.")
    return judgments, complaints if len(judgments) < len(criteria) else []


def _cites_truly(judgment: Judgment, evidence: Evidence) -> bool:
    cited = (each for each in evidence.receipts if each.id == judgment.receipt)
    return judgment.answer == "insufficient" or any(each.shows(judgment.quote) for each in cited)
