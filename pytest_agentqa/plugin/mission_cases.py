"""The test cases into which a pilot divides a mission. The pilot names them, and their checks say how each went."""

from collections.abc import Mapping, Sequence

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.placeholders import fill
from pytest_agentqa.core.receipt import Observation, Receipt
from pytest_agentqa.core.result import CriterionResult, Judgment
from pytest_agentqa.core.toolset import Toolset, step
from pytest_agentqa.engine.verdict import counts
from pytest_agentqa.sentences.evidence import mismatch_of

_CASE = "mission.case"
_LONGEST_TITLE = 200
_UNNAMED = "Before the first named case"


class MissionSteps(Toolset):
    name = "mission"
    guide = "Name each test case, one behaviour each. When one fails, go on to the next: each is reported by itself."
    wanted = False

    async def volunteers(self) -> bool:
        return self.wanted

    @step("look")
    async def case(self, title: str) -> Observation:
        """put it before the steps of each test case, in the same `act`; the title says what should happen"""
        if not 0 < len(title.strip()) <= _LONGEST_TITLE:
            raise ToolError(f"Give a title of 1 to {_LONGEST_TITLE} characters.")
        return Observation(captured={_CASE: "begun"})  # A recording keeps a look only if it captures.


def cases_in(
    receipts: Sequence[Receipt],
    criteria: Sequence[CriterionResult],
    judgments: Mapping[str, Judgment],
    values: Mapping[str, str],
) -> list[Json]:
    """Empty if none was named. A case fails only where its criterion did, so no case changes the verdict."""
    faults = _faults(receipts, criteria, judgments, values)
    by_title: dict[str, list[Receipt]] = {}
    title = _UNNAMED
    for receipt in receipts:
        if receipt.step.name == _CASE and receipt.ok:
            title = " ".join(fill(str(receipt.step.args["title"]), values).split())
            by_title.setdefault(title, [])
        if receipt.check or receipt.id in faults:
            by_title.setdefault(title, []).append(receipt)
    if not by_title.keys() - {_UNNAMED}:
        return []
    set_aside = {name for judgment in judgments.values() for name in judgment.set_aside}
    cases = []
    for title, own in by_title.items():
        findings = list(dict.fromkeys(faults[receipt.id] for receipt in own if receipt.id in faults))
        standing = [receipt for receipt in own if receipt.ok or receipt.id not in set_aside]
        status = "undecided"
        if findings:
            status = "failed"
        elif all(receipt.ok for receipt in standing) and any(_proves(receipt, receipts) for receipt in standing):
            status = "held"
        ids = [receipt.id for receipt in own]
        cases.append({"title": title, "status": status, "findings": findings, "receipts": ids})
    return cases


def case_lines(cases: Sequence[Json]) -> list[str]:
    return [
        " ".join([f'Case {number} {case["status"]}: "{case["title"]}".', *case["findings"]])
        for number, case in enumerate(cases, 1)
    ]


def _proves(check: Receipt, receipts: Sequence[Receipt]) -> bool:
    """A check of looks only takes a picture."""
    return counts(check, receipts) and not check.to_be_judged


def _faults(
    receipts: Sequence[Receipt],
    criteria: Sequence[CriterionResult],
    judgments: Mapping[str, Judgment],
    values: Mapping[str, str],
) -> dict[str, str]:
    """By receipt: the failed checks of each failed criterion, or else what the evaluator cited."""
    faults: dict[str, str] = {}
    for judgment in (judgments[criterion.id] for criterion in criteria if criterion.verdict == "FAIL"):
        failed = {
            receipt.id: mismatch_of(receipt, receipts, values)
            for receipt in receipts
            if receipt.check and not receipt.ok and judgment.criterion in receipt.criteria
            if receipt.id not in judgment.set_aside
        }
        faults |= failed or {judgment.receipt: judgment.reason}
    return faults
