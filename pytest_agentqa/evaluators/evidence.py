"""The evaluator named "evidence": a model that sees only receipts, and must quote them.

It gets one fresh request. That goes on if it asks for a part that was cut or replies in the wrong form, and never for
a nicer answer.
"""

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
from pytest_agentqa.core.placeholders import today_of
from pytest_agentqa.core.receipt import MOST_SCREENSHOTS, Receipt, shown_to_evaluator, without_refs
from pytest_agentqa.core.result import Evidence, Judgment
from pytest_agentqa.core.text import clip
from pytest_agentqa.evaluators.evidence_text import MAX_CHARACTERS, evidence_text, indented


def object_schema(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_ENTRY = object_schema(
    id=_TEXT,
    reason=_TEXT,
    answer=_TEXT | {"enum": ["supports", "contradicts", "insufficient", "read_more"]},
    confidence={"type": "number"},
    receipt=_TEXT,
    quote=_TEXT,
    effect=_FLAG,
    covered=_FLAG,
    to_do=_TEXT,
    set_aside={"type": "array", "items": object_schema(receipt=_TEXT, reason=_TEXT)},
)
SCHEMA = object_schema(criteria={"type": "array", "items": _ENTRY})


class _Entry(BaseModel):
    """What is left out is read in the stricter way."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    id: str
    answer: Literal["supports", "contradicts", "insufficient", "read_more"]
    confidence: float = Field(ge=0, le=1)
    reason: str = ""
    receipt: str | None = None
    quote: str | None = None
    effect: bool = True
    covered: bool = False
    to_do: str | None = None
    set_aside: list[dict[str, str]] | None = None

    def judgment(self) -> Judgment:
        return Judgment(
            **self.model_dump(include={"confidence", "reason", "effect", "covered", "to_do"}),
            answer="insufficient" if self.answer == "read_more" else self.answer,
            criterion=self.id,
            receipt=self.receipt or "",
            quote=self.quote or "",
            set_aside={excused.get("receipt", ""): excused.get("reason", "") for excused in self.set_aside or ()},
        )


class EvidenceJudge:
    async def judge(
        self, criteria: Sequence[Criterion], evidence: Evidence, context: EvaluatorContext
    ) -> list[Judgment]:
        model, everything = context.models.get("evaluator"), criteria
        messages = _request(criteria, evidence, context)
        reply = await model.complete(messages, schema=SCHEMA)
        judgments, complaints = _read(reply.text, criteria)
        if wanted := _to_read_uncut(reply.text, criteria, evidence):
            messages += [reply.message, {"role": "user", "content": _uncut(wanted)}]
            criteria = [criterion for criterion in criteria if criterion.id in wanted or criterion.id not in judgments]
            settled = [judgment for name, judgment in judgments.items() if name not in wanted]
            reply = await model.complete(messages, schema=SCHEMA)
            judgments, complaints = _read(reply.text, criteria)
            judgments |= {judgment.criterion: judgment for judgment in settled}
        misquoted = [judgment for judgment in judgments.values() if not _cites_truly(judgment, evidence)]
        complaints += [
            f"The quote for {judgment.criterion} is not in an indented line of {judgment.receipt!r}."
            for judgment in misquoted
        ]
        if complaints:
            again = {"role": "user", "content": " ".join([*complaints, "Send those entries again, corrected."])}
            reply = await model.complete([*messages, reply.message, again], schema=SCHEMA)
            corrected, complaints = _read(reply.text, everything)
            for first in misquoted:
                if (second := corrected.get(first.criterion)) and second.answer == first.answer:
                    judgments[first.criterion] = first.but(receipt=second.receipt, quote=second.quote)
            judgments = corrected | judgments
        if any(criterion.id not in judgments for criterion in criteria):
            raise HarnessError(
                f"The evaluator {model.name} gave two unusable replies. {' '.join(complaints)} Choose a "
                f"better one with --agent-qa-evaluator-model. It said: {clip(reply.text, 200)!r}"
            )
        return list(judgments.values())


def _to_read_uncut(reply: str, criteria: Sequence[Criterion], evidence: Evidence) -> dict[str, Receipt]:
    """By the criterion that needs it."""
    receipts, known = {receipt.id: receipt for receipt in evidence.receipts}, {criterion.id for criterion in criteria}
    asking = (entry for entry in _entries(reply)[0] if entry.answer == "read_more" and entry.id in known)
    return {entry.id: receipts[entry.receipt] for entry in asking if entry.receipt and entry.receipt in receipts}


def _uncut(wanted: dict[str, Receipt]) -> str:
    texts = {receipt.id: without_refs(f"{receipt.news}\n{receipt.view}").strip() for receipt in wanted.values()}
    whole = (f"{name}\n{indented(clip(text, MAX_CHARACTERS // len(texts)))}" for name, text in texts.items())
    return "\n".join([*whole, f"Now send the entries for: {', '.join(wanted)}"])


def _request(criteria: Sequence[Criterion], evidence: Evidence, context: EvaluatorContext) -> list[Json]:
    today = f"Today is {today_of(context.bench.variables):%A %Y-%m-%d}."
    told = evidence_text(criteria, evidence)
    text = "\n".join([today, *_terms_in(told), told])
    shots = [
        (receipt.id, shot)
        for receipt in shown_to_evaluator(evidence.receipts)
        for shot in receipt.screenshots[-MOST_SCREENSHOTS:]
    ]
    parts: list[Json] = [{"type": "text", "text": text}]
    for receipt, shot in shots:
        parts += [
            {"type": "text", "text": f"The screenshot of {receipt}:"},
            image_part((context.folder / shot.path).read_bytes(), shot.media_type),
        ]
    prompt = Path(__file__).with_name("evidence_prompt.md").read_text(encoding="utf-8")
    return [{"role": "system", "content": prompt}, {"role": "user", "content": parts if shots else text}]


def _terms_in(text: str) -> list[str]:
    """The meaning of each argument and mark that it has. A line of the file begins with its term."""
    terms = Path(__file__).with_name("evidence_terms.md").read_text(encoding="utf-8").splitlines()
    return [term for term in terms if term.split()[0] in text]


def _entries(text: str) -> tuple[list[_Entry], list[str]]:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return [], ["The reply is not JSON."]
    entries = data.get("criteria") if isinstance(data, dict) else data
    found = []
    complaints = []
    for entry in entries if isinstance(entries, list) else ():
        try:
            found.append(_Entry.model_validate(entry))
        except ValidationError as error:
            complaints.append(explain(error, _Entry))
    return found, complaints


def _read(text: str, criteria: Sequence[Criterion]) -> tuple[dict[str, Judgment], list[str]]:
    entries, complaints = _entries(text)
    judgments = {}
    for criterion in criteria:
        matching = [entry.judgment() for entry in entries if entry.id == criterion.id]
        if len(matching) == 1:
            judgments[criterion.id] = matching[0]
        else:
            complaints.append(f"Criterion {criterion.id} has {len(matching)} valid entries, not one.")
    return judgments, complaints if len(judgments) < len(criteria) else []


def _cites_truly(judgment: Judgment, evidence: Evidence) -> bool:
    cited = (receipt for receipt in evidence.receipts if receipt.id == judgment.receipt)
    return judgment.answer == "insufficient" or any(receipt.shows(judgment.quote) for receipt in cited)


def pytest_agentqa_evaluators() -> dict[str, EvidenceJudge]:
    return {"evidence": EvidenceJudge()}
