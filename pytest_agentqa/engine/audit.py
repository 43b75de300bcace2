"""Proof that checks can fail: which criteria still pass in a replay whose writes never reached the app?"""

from pytest_agentqa.core.recording import RecordedCriterion
from pytest_agentqa.engine.player import Player

_ASKING = ("fill", "select", "set_checked", "press")


def depending_on_writes(player: Player) -> dict[RecordedCriterion, bool]:
    """Each criterion that should need a write, and whether it passed without one."""
    criteria = [criterion for criterion in player.recording.criteria if _follows_a_write(criterion, player)]
    judgments = {criterion: player.judgment(criterion) for criterion in criteria}
    return {criterion: judgment is None or judgment.answer == "supports" for criterion, judgment in judgments.items()}


def _follows_a_write(criterion: RecordedCriterion, player: Player) -> bool:
    """A change seen after a write is taken for its effect, unless that write has been checked and a new task begun."""
    written = checked = moved_on = False
    for number, step in enumerate(player.recording.steps, 1):
        if step.sends:
            written, checked, moved_on = not player.sent_write(number), False, False
        elif criterion.id in step.criteria and step.must_change and written and not moved_on:
            return True
        elif step.criteria:
            checked = True
        elif step.do in _ASKING:
            moved_on = checked
    return False
