"""Which writes may differ between a live run and its rehearsal, and which show that the app itself is unsteady."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

from pytest_agentqa.checks.breakage import is_analytics
from pytest_agentqa.core.placeholders import templated
from pytest_agentqa.core.receipt import Receipt, writes_by_step
from pytest_agentqa.core.text import plural
from pytest_agentqa.engine.behaviour import SUBMITTING_NOTHING
from pytest_agentqa.engine.player import Player


@dataclass(frozen=True)
class _Accepted:
    number: int
    """Of its step."""
    kind: str
    by_timer: bool


class RehearsedWrites:
    def __init__(
        self, player: Player, receipts: Sequence[Receipt], variables: Mapping[str, str], after_reading: Container[str]
    ) -> None:
        self._after_reading = after_reading
        self._recording = player.recording
        by_receipt = writes_by_step(receipts)
        sent = [(number, write) for number, receipt in player.played.items() for write in by_receipt[receipt.id]]
        self._live = [
            _Accepted(number, kind, kind in step.by_timer)
            for number, step in enumerate(self._recording.steps, 1)
            for kind in step.accepted
            if not player.behaviour.was_not_needed(number, len(self._recording.steps))
        ]
        self._rehearsed = [
            _Accepted(number, templated(write.kind, variables), write.by_timer)
            for number, write in sent
            if not write.refused
        ]
        then, now = (Counter(write.kind for write in run) for run in (self._live, self._rehearsed))
        refused = {templated(write.kind, variables) for _, write in sent if write.refused}
        self._differing = {
            kind
            for kind in (then.keys() | now.keys()) - refused
            if then[kind] != now[kind] and not player.behaviour.was_sent_as_recorded(kind)
        }
        in_both = then.keys() & now.keys()
        needed = {kind for kind in self._differing if self._matters(kind, is_in_both=kind in in_both)}
        self.volatile = self._differing - needed
        self.in_one_run = self.volatile - in_both
        self.unsteady = next(
            (
                f"The same steps sent {kind} {plural(then[kind], 'time')} live, and then {plural(now[kind], 'time')}."
                for kind in sorted(needed)
                if then[kind] or kind.startswith("DELETE ")  # A replay only notes any other new write.
            ),
            "",
        )

    def _matters(self, kind: str, *, is_in_both: bool) -> bool:
        steps = self._recording.steps
        writes = [write for write in (*self._live, *self._rehearsed) if write.kind == kind]
        at_once = [write for write in writes if not write.by_timer]
        if is_analytics(kind) or kind in self._recording.background:
            return False
        if any(steps[write.number - 1].carries for write in at_once if write in self._live):
            return True  # It may be what takes a typed value to the app.
        # A write that is late is reported by a check, and is still its action's.
        if any(steps[write.number - 1].do in SUBMITTING_NOTHING - {"check"} for write in writes):
            return False
        if is_in_both:  # Other methods do no harm when repeated.
            return bool(at_once) and kind.startswith("POST ")
        if kind in self._after_reading:  # The page found what the first run had made.
            return False
        actions = [write for write in at_once if steps[write.number - 1].do != "check"]
        return (bool(at_once) and kind.startswith("DELETE ")) or not all(map(self._has_company, actions))

    def _has_company(self, write: _Accepted) -> bool:
        """Its step sent another write in both runs, on which the effect may rest."""
        others = (other for other in self._live if other.number == write.number)
        return any(other.kind not in self._differing and not is_analytics(other.kind) for other in others)
