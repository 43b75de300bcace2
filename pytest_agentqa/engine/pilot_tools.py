"""The pilot's tools beside `act`. They touch nothing, and what is said through them is never evidence."""

from collections.abc import Sequence
from typing import ClassVar

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.text import clip
from pytest_agentqa.engine.verdict import checks_of, counts

_LONGEST = 2000


def tool_schema(name: str, description: str, properties: Json, required: Sequence[str] = ()) -> Json:
    parameters = {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


class PilotTool:
    schema: Json
    ends: ClassVar[bool] = False
    """Whether using it ends the pilot's run."""
    reserved: ClassVar[bool] = False
    """Whether a last turn is kept for it when the budget runs out."""

    def use(self, arguments: Json, receipts: Sequence[Receipt], unseen: Sequence[Receipt]) -> str:
        """Raise ToolError to refuse. `unseen`: receipts of this same turn, which the pilot has not read yet."""
        raise NotImplementedError

    def findings(self) -> Json:
        """Fields of the trial's Result."""
        return {}


class SubmitVerdict(PilotTool):
    schema = tool_schema(
        "submit_verdict",
        "End the trial.",
        {
            "verdict": {"type": "string", "description": "One line"},
            "noticed": {"type": "string", "description": "Faults outside the criteria"},
        },
    )
    ends = True

    def __init__(self, case: Case) -> None:
        self._case = case
        self._reminded = False
        self._findings: Json = {}

    def use(self, arguments: Json, receipts: Sequence[Receipt], unseen: Sequence[Receipt]) -> str:
        weak = [
            criterion.id
            for criterion in self._case.criteria
            if not criterion.opinion and needs_more(checks_of(criterion.id, receipts), receipts, unseen)
        ]
        if weak and not self._reminded:
            self._reminded = True
            raise ToolError(
                f"No check yet counts for criterion {', '.join(weak)}, or none shows a change. "
                "Add one if you can; else submit again."
            )
        return self.accept(arguments)

    def accept(self, arguments: Json) -> str:
        given = {"pilot_verdict": arguments.get("verdict"), "noticed": arguments.get("noticed")}
        self._findings |= {key: clip(str(said), _LONGEST) for key, said in given.items() if said}
        return "Submitted."

    def findings(self) -> Json:
        return {"details": self._findings}


def needs_more(own: Sequence[Receipt], receipts: Sequence[Receipt], unseen: Sequence[Receipt]) -> bool:
    if any(receipt.status == "failed" for receipt in own):
        return False
    sound = [receipt for receipt in own if counts(receipt, receipts)]
    acted = any(receipt.writes for receipt in receipts)
    surprised = acted and all(receipt in unseen and receipt.check and receipt.check.held_before for receipt in sound)
    return not sound or surprised
