"""What a check on a tool's answer can prove. Pure."""

import re
from dataclasses import dataclass

from pytest_agentqa.checks.output import Output
from pytest_agentqa.checks.text import phrase
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Check
from pytest_agentqa.tools.browser.tree import squeeze
from pytest_agentqa.tools.mcp.tool import Answer, Tool, compact

_ACKNOWLEDGEMENT = re.compile(
    r"(?:\W|ok(?:ay)?|done|success(?:ful(?:ly)?)?|status|result|true|(?:sav|add|creat|updat|delet|remov)ed)*",
    re.IGNORECASE,
)


@dataclass
class Call:
    tool: Tool
    input: Json
    answer: Answer | None = None
    """None while it is awaited, and when none came."""


@dataclass(frozen=True)
class Wanted:
    text: str | None = None
    absent: str | None = None
    error: bool = False

    def __post_init__(self) -> None:
        if any(each is not None and not each.strip() for each in (self.text, self.absent)):
            raise ToolError("A check for empty text would hold anywhere.")

    def is_in(self, answer: Answer | None) -> bool:
        if answer is None or answer.lost or answer.error != self.error:
            return False
        readings = answer.output.readings
        if self.absent and any(map(phrase(self.absent, any_case=True).search, readings)):
            return False
        return not self.text or any(map(phrase(self.text).search, readings))


def weigh(wanted: Wanted, latest: Call, calls: list[Call], *, unique: str, written: bool) -> Check:
    """`calls`: all of the trial's, in order. `written`: the product has been acted on by other means."""
    if not wanted.is_in(latest.answer):
        return Check(held=False)
    earlier = calls[: next(at for at, each in enumerate(calls) if each is latest)]
    if wanted.error:
        baseline = _last_alike(latest, earlier)
        return Check(held=True, held_before=baseline is not None and wanted.is_in(earlier[baseline].answer))
    own_data = unique in (wanted.text or "") and unique not in compact(latest.input)
    return Check(
        held=True,
        held_before=not _is_change(wanted, latest, earlier, own_data=own_data, written=written),
        own_input=_is_own_word(wanted, latest),
    )


def _is_own_word(wanted: Wanted, call: Call) -> bool:
    """What a tool says of its own work, or repeats from its input, shows nothing about the product."""
    text = squeeze(wanted.text or "")
    if (
        not wanted.absent
        and text
        and any(map(phrase(text, any_case=True).search, Output(compact(call.input)).readings))
    ):
        return True
    if call.tool.read_only is None:
        looked_at = text or (call.answer.text if wanted.absent and call.answer else "")
        return bool(_ACKNOWLEDGEMENT.fullmatch(looked_at))
    return not call.tool.read_only


def _is_change(wanted: Wanted, latest: Call, earlier: list[Call], *, own_data: bool, written: bool) -> bool:
    baseline = _last_alike(latest, earlier)
    since = earlier[0 if baseline is None else baseline + 1 :]
    others_acted = any(not each.tool.read_only and each.tool.name != latest.tool.name for each in since)
    if baseline is not None:
        return not wanted.is_in(earlier[baseline].answer) and (bool(latest.tool.read_only) or others_acted)
    if others_acted or written:
        # With no answer from before, only this run's own data is known to be new.
        return own_data
    return bool(latest.tool.read_only) and not earlier


def _last_alike(latest: Call, earlier: list[Call]) -> int | None:
    alike = [
        at
        for at, each in enumerate(earlier)
        if each.answer and each.tool.name == latest.tool.name and each.input == latest.input
    ]
    return alike[-1] if alike else None
