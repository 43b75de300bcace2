"""The pilot's tools in a deep trial. What it says through them is reported, and never decides the verdict."""

import re
import shlex
from collections.abc import Sequence
from typing import Any, get_args

from pytest_agentqa.core import friction
from pytest_agentqa.core.case import Case
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Receipt, without_refs
from pytest_agentqa.core.text import clip
from pytest_agentqa.engine.pilot_tools import PilotTool, SubmitVerdict, tool_schema

MOST_FRICTION = 100
_LONGEST = 1000
_RECOMMENDATIONS = ("yes", "no", "conditional", "unclear")
_SCORES = ("pass", "partial", "fail", "untested")
_LEGACY_OWNERS = {"product": "app", "framework": "framework"}
_TEXT = {"type": "string"}


def _one_of(choices: Sequence[str], value: object, otherwise: str) -> str:
    word = str(value).strip().lower()
    return word if word in choices else otherwise


def _clipped(value: object) -> str:
    return clip(str(value or "").strip(), _LONGEST)


class RecordFriction(PilotTool):
    schema = tool_schema(
        "record_friction",
        "Note one thing that hindered or pleased you.",
        {
            "category": _TEXT | {"enum": get_args(friction.Category)},
            "description": _TEXT,
            "receipt": _TEXT | {"description": "Where you saw it, such as r4. It may be a screenshot"},
            "evidence": _TEXT
            | {"description": "A short passage that it showed, copied exactly. Empty for a screenshot"},
            "severity": _TEXT | {"enum": get_args(friction.Severity)},
            "ownership": _TEXT
            | {
                "enum": get_args(friction.Ownership),
                "description": "seed: the sample data; rbac_expected: a fair refusal; harness: your own tools",
            },
            "blocks_pilot": {"type": "boolean", "description": "You would not adopt the product with this"},
        },
        ["category", "description", "receipt", "evidence", "severity", "ownership"],
    )

    def __init__(self, case: Case) -> None:
        self._start = case.scenario.starting_url or "/"
        self._rows: list[Json] = []

    def use(self, arguments: Json, receipts: Sequence[Receipt], unseen: Sequence[Receipt]) -> str:
        description, evidence = _clipped(arguments.get("description")), str(arguments.get("evidence") or "").strip()
        if not description or len(self._rows) >= MOST_FRICTION:
            raise ToolError("Not noted: that is enough friction." if description else "Give a description.")
        cited = _cited(str(arguments.get("receipt", "")).strip(), evidence, receipts)
        passage = _clipped(without_refs(evidence)) if cited.shows(evidence) else ""
        if cited.screenshots and cited in unseen and not passage:
            raise ToolError(f"Not noted: you have not seen the screenshot of {cited.id} yet. Look at it first.")
        owner = _one_of(get_args(friction.Ownership), arguments.get("ownership"), "unclear")
        # What our own guard stopped says nothing about the product.
        owner = "harness" if cited.status == "blocked" else owner
        self._rows.append(
            {
                "category": _one_of(get_args(friction.Category), arguments.get("category"), "other"),
                "description": description,
                "url": _address(cited, receipts) or self._start,
                "evidence": passage,
                "screenshot": cited.screenshots[-1].path if cited.screenshots else "",
                "severity": _one_of(get_args(friction.Severity), arguments.get("severity"), "medium"),
                "blocks_pilot": str(arguments.get("blocks_pilot")).lower() == "true",
                "ownership": owner,
                "framework_vs_app": _LEGACY_OWNERS.get(owner, "unclear"),
                "receipts": [cited.id],
                "similar_count": 1,
            }
        )
        return "Noted."

    def findings(self) -> Json:
        return friction.with_seeds(friction.merged(self._rows))


def _address(cited: Receipt, receipts: Sequence[Receipt]) -> str:
    """Its page, request or command. A check or a refused step that has none is about the latest that had."""
    for receipt in reversed(receipts[: receipts.index(cited) + 1]):
        arguments = receipt.step.args
        if receipt.url:
            return receipt.url
        if receipt.kind == "act" and (named := arguments.get("path") or arguments.get("argv")):
            return _clipped(shlex.join(map(str, named)) if isinstance(named, list) else named)
    return ""


def _cited(name: str, evidence: str, receipts: Sequence[Receipt]) -> Receipt:
    cited = next((receipt for receipt in receipts if receipt.id == name), None)
    if cited is None:
        raise ToolError(f"Not noted: there is no receipt {name!r}. Cite the step at which you saw it.")
    if not evidence or cited.screenshots or cited.status in ("blocked", "refused"):
        return cited
    # A page's view is given once, so the passage may be in another receipt of the same page.
    for receipt in (cited, *reversed(receipts)):
        if receipt.url == cited.url and receipt.shows(evidence):
            return receipt
    elsewhere = ", ".join(receipt.id for receipt in receipts if receipt.shows(evidence))
    advice = f"It is in {elsewhere}." if elsewhere else "Copy one short line exactly, with no words of your own."
    raise ToolError(f"Not noted: {name} does not show that evidence. {advice}")


class SubmitOpinion(SubmitVerdict):
    reserved = True
    schema = tool_schema(
        "submit_verdict",
        "End the trial.",
        {
            "verdict": _TEXT | {"description": "Your decision, in a few sentences"},
            "recommend": _TEXT | {"enum": _RECOMMENDATIONS},
            "criteria_scores": {
                "type": "array",
                "items": {
                    "type": "object",
                    "properties": {
                        "criterion": _TEXT | {"description": "Its id"},
                        "score": _TEXT | {"enum": _SCORES},
                        "note": _TEXT,
                    },
                },
            },
            "pilot_blockers_summary": _TEXT,
        },
        ["verdict", "recommend", "criteria_scores"],
    )

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._opinion: Json = {}

    def use(self, arguments: Json, receipts: Sequence[Receipt], unseen: Sequence[Receipt]) -> str:
        # Kept even if it is handed back, since this may be the last turn. With no step behind it, it is no opinion.
        tried = any(receipt.by == "pilot" for receipt in receipts)
        identity = " ".join(self._case.scenario.user_identity.split())
        self._opinion = {
            "identity_headline": clip(re.split(r"(?<=\w{3}[.!?]) ", identity)[0], 200),
            "pilot_verdict": _clipped(arguments.get("verdict")),
            "recommend": _one_of(_RECOMMENDATIONS, arguments.get("recommend") if tried else None, "unclear"),
            "criteria_scores": self._scores(arguments.get("criteria_scores") if tried else None),
            "pilot_blockers_summary": _clipped(arguments.get("pilot_blockers_summary")),
        }
        return super().use(arguments, receipts, unseen)

    def findings(self) -> Json:
        return {"details": self._opinion}

    def _scores(self, given: Any) -> list[Json]:
        """One for each declared criterion, and none for any other."""
        if isinstance(given, dict):
            given = [{"criterion": name, "score": score} for name, score in given.items()]
        entries = [entry for entry in given if isinstance(entry, dict)] if isinstance(given, list) else []
        by_name = {" ".join(str(entry.get("criterion")).split()): entry for entry in entries}
        scores = []
        for criterion in self._case.criteria:
            text = " ".join(criterion.text.split())
            entry = by_name.get(criterion.id) or by_name.get(text, {})
            score = _one_of(_SCORES, entry.get("score"), "untested")
            scores.append({"criterion": text, "score": score, "note": _clipped(entry.get("note"))})
        return scores
