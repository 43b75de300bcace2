"""Whether the recording of one row of examples proves another."""

import re

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.placeholders import PLACEHOLDER, names_in
from pytest_agentqa.core.recording import RecordedStep, Recording
from pytest_agentqa.features.data.values import has_word, literal_text, names_in_step

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_NOT_A_RESULT = ("status", "exit_code", "where", "criterion")


def serves(recording: Recording, recorded: Case, other: Case) -> bool:
    """Only if each value in which the rows differ is in it as a placeholder, and nowhere as itself."""
    assert recorded.example and other.example
    example = recorded.example
    if recording.digest != recorded.digest or recording.needs_fresh_data:
        return False
    if any(criterion.proof == "judgment" for criterion in recording.criteria):
        return False
    differing = {name: value for name, value in example.values.items() if value != other.example.values.get(name)}
    steps = [recorded_step.step for recorded_step in recording.steps]
    checks = [recorded_step.step for recorded_step in recording.steps if recorded_step.criteria]
    for wording, using in ((example.wording, steps), (example.claim, checks)):
        used = {name for step in using for name in names_in_step(step)}
        if any(name in differing and name not in used for name in names_in(wording)):
            return False
    if any(value and has_word(literal_text(steps), value) for value in differing.values()):
        return False
    # A number that the wording lacks was worked out from this row's, as a total is.
    expected = (str(value) for step in checks for key, value in step.args.items() if key not in _NOT_A_RESULT)
    worked_out = set(_NUMBER.findall(PLACEHOLDER.sub(" ", " ".join(expected)))) - set(_NUMBER.findall(example.wording))
    return not (worked_out and any(map(_NUMBER.search, differing.values())))


def for_row(recording: Recording, recorded: Case, other: Case) -> Recording:
    """A ticket's criteria have ids of their own in each row."""
    counterparts = {own.id: theirs for own, theirs in zip(recorded.criteria, other.criteria, strict=True)}

    def renamed(step: RecordedStep) -> RecordedStep:
        ids = [counterparts[criterion].id for criterion in step.criteria]
        return step.but(criterion=ids[0] if len(ids) == 1 else ids) if ids else step

    criteria = (
        criterion.but(id=counterparts[criterion.id].id, text=counterparts[criterion.id].text)
        for criterion in recording.criteria
    )
    return recording.but(digest=other.digest, criteria=tuple(criteria), steps=tuple(map(renamed, recording.steps)))
