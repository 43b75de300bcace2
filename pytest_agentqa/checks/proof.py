"""What a check's findings prove. Every toolset asks here, so the same evidence gets the same marks."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pytest_agentqa.checks.timeline import Sighting
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Check, Observation
from pytest_agentqa.core.text import clip
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.sentences.words import shortened

T = TypeVar("T")
LONGEST_LINE = 600
_LONGEST_FOUND = 240


@dataclass(frozen=True)
class Finding:
    """The result of one part of a check."""

    held: bool
    seen: str = ""
    absence: bool = False
    """It would hold of an empty answer too."""
    acknowledgement: bool = False
    """It shows only that a request was accepted, as a 2xx, exit code 0 or "ok" does."""
    expected: Any = None
    """What the part looks for, by which an echo of the input and this run's own data are known."""
    lacks: str = ""
    """The words that must be absent."""
    exact: bool = False
    """It is a value at a JSON path, as against words anywhere."""
    echo: bool = False
    undecided: bool = False
    """The words were not found in what can't be read, which shows neither that they are there nor that they are not."""
    part: str = ""
    """As an Observation's `failed_part`."""
    found_value: Any = None
    found: str = ""
    """As an Observation's `found`, where `seen` would not read well there."""


def all_hold(findings: Sequence[Finding]) -> bool:
    return all(finding.held for finding in findings)


def check_of(
    bench: TrialContext,
    sighting: Sighting[T],
    findings: Sequence[Finding],
    holds: Callable[[T], bool],
    *,
    stand_in: Hashable = None,
    similar: Sequence[T] = (),
    own_effect: bool = False,
) -> Check:
    """`holds` asks the same check of something seen earlier.

    Where this very thing was not seen before, it is compared with its `stand_in`, or else with what is `similar`.
    With nothing to compare, it is a change only if it finds this run's own data after an action, or is its step's
    `own_effect`, as the answer to a write is.
    """
    if not all_hold(findings):
        return Check(held=False, held_before=False)
    present = [finding for finding in findings if not (finding.absence or finding.echo)]
    own_data = any(bench.variables["unique"] in str(finding.expected).lower() for finding in present)
    # That this run's own data was absent before the run made it says nothing against its removal.
    removed = (finding.lacks for finding in findings if bench.variables["unique"] in finding.lacks.lower())
    made = max(map(bench.timeline.first_shown, removed), default=0)
    if earlier := sighting.earlier(stand_in, own_data=own_data, since=made) or (() if made else similar):
        changed = not all(map(holds, earlier))
    elif made:
        changed = sighting.moment.last_change > made
    else:
        changed = own_effect or (own_data and sighting.moment.actions > 0)
    own_input = all(finding.echo for finding in findings)
    # What a test saw in this very place, and is gone now, is not missing for being looked for in the wrong place.
    vanished = bench.actor == "test" and not all(map(holds, sighting.earlier() if not present else ()))
    return Check(
        held=True,
        held_before=not changed,
        bare_absence=not (present or own_input or vanished),
        own_input=own_input,
        first_look=sighting.first_look,
        only_accepted=changed and not (earlier or own_input) and all(finding.acknowledgement for finding in present),
    )


def observation_of(
    bench: TrialContext, subject: str, findings: Sequence[Finding], check: Check, *, no_proof: str = ""
) -> Observation:
    """`no_proof`: why nothing that this check finds is about the product."""
    if not findings:
        raise ToolError("Say what the check expects.")
    if any(finding.undecided for finding in findings):
        raise ToolError("It can't be read as text, so words can't be looked for in it. Have a program print it.")
    lines = [f"{clip(bench.redact(subject), 200)}:", *(_line(bench, finding) for finding in findings), no_proof]
    observed = "\n".join(filter(None, lines))
    if no_proof:
        check = check.but(own_input=True, bare_absence=False)
    failed = next((finding for finding in findings if not finding.held), Finding(True))
    return Observation(
        observed=observed,
        check=check,
        own_input=(observed,) if check.own_input else (),
        found=shortened(bench.redact(failed.found or failed.seen), _LONGEST_FOUND),
        found_value=failed.found_value,
        failed_part=failed.part,
    )


def _line(bench: TrialContext, finding: Finding) -> str:
    seen = clip(bench.redact(finding.seen), LONGEST_LINE)
    if not finding.held:
        return f"NOT as expected; seen: {seen}"
    return f"{seen} (also in the input)" if finding.echo else seen
