"""The evaluator named "evidence": a model that sees only receipts, and must quote them.

It gets one fresh request. That goes on if it asks for a part that was cut or replies in the wrong form, and never for
a nicer answer.
"""

import json
import re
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

MAX_CHARACTERS = 48_000
_ROOM = {"act": 700, "look": 5000, "check": 1500}
_SCALES = (1, 0.5, 0.25, 0.1, 0.03)
_ROOM_PASSING_THROUGH = 250
_ROOM_WITHOUT_PAGE = 4000
_ALWAYS_MATTERS = re.compile(
    r"error|fail|exception|denied|invalid|^\s*(heading|alert|status|message|sent )", re.IGNORECASE
)


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_ENTRY = _object(
    id=_TEXT,
    reason=_TEXT,
    answer=_TEXT | {"enum": ["supports", "contradicts", "insufficient", "read_more"]},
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
    answer: Literal["supports", "contradicts", "insufficient", "read_more"]
    confidence: float = Field(ge=0, le=1)
    reason: str = ""
    receipt: str | None = None
    quote: str | None = None
    effect: bool = True
    covered: bool = False
    set_aside: list[dict[str, str]] | None = None

    def judgment(self) -> Judgment:
        return Judgment(
            **self.model_dump(include={"confidence", "reason", "effect", "covered"}),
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
    whole = (f"{name}\n{_indented(clip(text, MAX_CHARACTERS // len(texts)))}" for name, text in texts.items())
    return "\n".join([*whole, f"Now send the entries for: {', '.join(wanted)}"])


def _request(criteria: Sequence[Criterion], evidence: Evidence, context: EvaluatorContext) -> list[Json]:
    text = f"Today is {today_of(context.bench.variables):%A %Y-%m-%d}.\n{evidence_text(criteria, evidence)}"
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


def evidence_text(criteria: Sequence[Criterion], evidence: Evidence, scales: Sequence[float] = _SCALES) -> str:
    """All of a trial's receipts as one bounded text. Long ones are cut around what matters, and marked as cut."""
    case = evidence.case
    tasks = [task for task in case.scenario.tasks if all(task != criterion.text for criterion in case.criteria)]
    head = [
        *(["Background:", _indented(clip(case.context, 4000))] if case.context else []),
        *(["The tester's tasks:", *map(_indented, tasks)] if tasks else []),
        "Criteria:",
        *(f"{criterion.id}: {_indented(criterion.text).lstrip()}" for criterion in criteria),
        "Receipts:",
    ]
    asked = " ".join(
        [
            *(criterion.text for criterion in criteria),
            *(str(list(receipt.step.args.values())) for receipt in evidence.receipts if receipt.check),
        ]
    )
    keywords = set(re.findall(r"\w{4,}", asked.casefold()))
    for scale in scales:
        seen: set[str] = set()
        body = "\n".join(_entry(evidence.receipts, at, keywords, scale, seen) for at in range(len(evidence.receipts)))
        if len(body) <= MAX_CHARACTERS:
            break
    return "\n".join([*head, body or "(none)"])


def _entry(receipts: Sequence[Receipt], at: int, keywords: set[str], scale: float, seen: set[str]) -> str:
    """`seen`: the views and lines of views so far, which are the first to be cut when they come again."""
    receipt, following = receipts[at], receipts[at + 1 : at + 2]
    room = _ROOM[receipt.kind] if receipt.url else _ROOM_WITHOUT_PAGE
    passed_through = receipt.kind == "act" and following and following[0].kind == "act"
    view_room = _ROOM_PASSING_THROUGH if passed_through else max(room, _ROOM["check"])
    view, news = without_refs(receipt.view), without_refs(receipt.news)
    parts = [
        _cut(news, keywords, int(view_room * scale), seen)
        if passed_through and receipt.url
        else _cut(news, keywords, int(room * scale), set()),
        "[a view as above]" if view in seen else _cut(view, keywords, int(view_room * scale), seen),
    ]
    seen |= {*view.split("\n"), *(news.split("\n") if passed_through else [view])} - {""}
    args = {key: value for key, value in receipt.step.args.items() if key != "criterion"} | _named_target(receipt)
    shown = receipt.but(step=receipt.step.but(args=args))
    belongs = f" [criterion {', '.join(receipt.criteria)}]" if receipt.criteria else ""
    border = ["--- Another criterion's run, in a fresh browser ---"] if at and not receipt.previous else []
    return "\n".join([*border, clip(shown.headline, 600) + belongs, *(_indented(part) for part in parts if part)])


def _named_target(receipt: Receipt) -> dict[str, str]:
    """A ref means nothing here, and a check should be judged in the form in which it will be replayed."""
    return {key: value for key, value in receipt.durable.items() if key in ("target", "source")}


def _cut(text: str, keywords: set[str], room: int, seen: set[str]) -> str:
    if len(text) <= room:
        return text
    lines = [clip(line, max(room // 2, 120)) for line in text.split("\n")]
    words = [keywords & set(re.findall(r"\w{4,}", line.casefold())) for line in lines]
    spread = {word: sum(word in found for found in words) for word in keywords}

    def weight(at: int) -> float:
        rare = sum(1 / spread[word] for word in words[at])
        return rare + 1.5 * bool(_ALWAYS_MATTERS.search(lines[at])) + 2 * (at == 0) + 0.5 * (at >= len(lines) - 3)

    kept: set[int] = set()
    for at in sorted(range(len(lines)), key=weight, reverse=True):
        if not kept or (len(lines[at]) <= room and (lines[at] not in seen or weight(at) >= 1)):
            kept.add(at)
            room -= len(lines[at]) + 8
    shown = (f"{lines[at]} [cut]" if at + 1 < len(lines) and at + 1 not in kept else lines[at] for at in sorted(kept))
    return "\n".join(shown)


def _indented(text: str) -> str:
    return "\n".join(f" {line}" for line in text.splitlines())


def pytest_agentqa_evaluators() -> dict[str, EvidenceJudge]:
    return {"evidence": EvidenceJudge()}
