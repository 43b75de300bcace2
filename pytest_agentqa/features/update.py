"""--agent-qa-update: accepts the values that a recording's checks now find, and the pictures that a person confirms."""

import re
import shlex
from collections.abc import Generator
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from pytest_agentqa.checks.text import phrase
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.placeholders import fill, templated
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.recording import RecordedStep, Recording, picture_path, pictures_of
from pytest_agentqa.core.result import Result
from pytest_agentqa.engine import recordings
from pytest_agentqa.engine.judged import picture_change, pictures_taken
from pytest_agentqa.engine.recording_writer import Draft, is_ci, write_recording
from pytest_agentqa.engine.redaction import map_strings
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features.shared_recordings import replay_instead
from pytest_agentqa.plugin.run_again import after_conftests, run_again, run_unreported
from pytest_agentqa.plugin.running import attach
from pytest_agentqa.plugin.runtime import PREPARE_TRIAL, TRIAL, runtime_of

_MOST_PARTS = 10
_LAST_NAME = re.compile(r'"((?:\\.|[^"\\])*)"$')
_COUNTS = (
    "no|none|zero|empty",
    "one|once|single",
    "two|twice|both",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


def pytest_configure(config: pytest.Config) -> None:
    runtime = runtime_of(config)
    if runtime.settings.update and is_ci(runtime.environment):
        raise pytest.UsageError("--agent-qa-update accepts whatever it finds, so it does not run where CI is set.")
    for picture in runtime.settings.confirm:
        if not runtime.settings.update:
            raise pytest.UsageError("--agent-qa-confirm needs --agent-qa-update beside it.")
        if not picture.is_file():
            raise pytest.UsageError(f"--agent-qa-confirm: there is no picture {picture}. Run the update without it.")


def pytest_collection_finish(session: pytest.Session) -> None:
    settings = runtime_of(session.config).settings
    if settings.update and not settings.reproduce:
        after_conftests(session.config, _Updates())


class _Updates:
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report: pytest.TestReport = yield
        trial = item.stash.get(TRIAL, None)
        if call.when != "call" or PREPARE_TRIAL in item.stash or not (trial and hasattr(report, "agentqa")):
            return report
        player, file = trial.runner.player, trial.identity.recording
        if not (player and file) or "shared_recording" in trial.details:
            return report
        if report.passed:
            return _saved(item, report, trial, Draft(player.recording, file), [])
        update = _Update(player.recording, file)
        run_unreported(item, "update", update.prepare)
        if update.draft and (proof := _replay_updated(item, update.draft)):
            if proof.passed:
                return _saved(item, proof, trial, update.draft, update.changes)
            summary = vars(proof)["agentqa"]["summary"]
            return _with_notes(item, proof, f"Not updated, as it fails with the new values too: {summary}")
        return _with_notes(item, report, f"Not updated. {update.refusal}") if update.refusal else report


def _saved(
    item: pytest.Item, proof: pytest.TestReport, first: Trial, draft: Draft, changes: list[str]
) -> pytest.TestReport:
    note = save_update(first, draft, changes, passed=item.stash[TRIAL])
    return _with_notes(item, proof, note) if note else proof


def save_update(trial: Trial, draft: Draft, changes: list[str], *, passed: Trial) -> str:
    """With the controls that the run which `passed` found again. Gives a note, if there was anything to save."""
    player = passed.runner.player
    moved = player.relocations() if player else {}
    if not (changes or moved):
        return ""
    steps = tuple(
        _with(step, moved[number].args) if number in moved else step
        for number, step in enumerate(draft.recording.steps, 1)
    )
    try:
        saved, *_ = trial.recording_writer.save(draft.but(steps=steps))
    except OSError as error:
        return f"Not updated, as the recording could not be written: {error}"
    return "\n".join([saved.replace("Recorded in", "Updated"), *changes])


def _replay_updated(item: pytest.Item, draft: Draft) -> pytest.TestReport | None:
    """This is the run that is reported."""
    first = item.stash[TRIAL]
    item.stash[PREPARE_TRIAL] = lambda trial: replay_instead(trial, draft.recording, draft.file)
    try:
        call = run_again(item)
        if call.when == "call":
            report: pytest.TestReport = item.ihook.pytest_runtest_makereport(item=item, call=call)
            return report if hasattr(report, "agentqa") else None
        item.stash[TRIAL] = first
        return None
    finally:
        del item.stash[PREPARE_TRIAL]


def _with_notes(item: pytest.Item, report: pytest.TestReport, note: str) -> pytest.TestReport:
    result = Result.model_validate(vars(report)["agentqa"])
    attach(item, report, result.but(notes=(*result.notes, item.stash[TRIAL].bench.clean(note))))
    return report


class _Update:
    """One run of the recorded steps, in which each check that fails is tried again with what it found."""

    def __init__(self, recording: Recording, file: Path) -> None:
        self.draft: Draft | None = None
        self.changes: list[str] = []
        self.refusal = ""
        self._recording = recording
        self._file = file

    def prepare(self, trial: Trial) -> None:
        trial.prove_with(partial(self._play, trial), live=False)

    async def _play(self, trial: Trial) -> None:
        steps = []
        for number, recorded in enumerate(self._recording.steps, 1):
            if not (updated := await self._updated(trial, number, recorded)):
                return
            steps.append(updated)
        draft = Draft(self._recording.but(steps=tuple(steps)), trial.ledger.folder() / "recording.json")
        pictures = self._pictures(trial, draft.file)
        if self.changes and not self.refusal:
            write_recording(draft.file, draft.recording, pictures)
            self.draft = draft

    async def _updated(self, trial: Trial, number: int, recorded: RecordedStep) -> RecordedStep | None:
        variables = trial.bench.variables
        for _ in range(_MOST_PARTS):
            receipt = await trial.toolbox.call(recorded.step, "replay", recorded.facts)
            if receipt.ok:
                return recorded
            old, arguments = _accepting(receipt, map_strings(receipt.found_value, partial(templated, values=variables)))
            if not arguments:
                record = f"{trial.identity.rerun} --agent-qa-mode=live"
                self.refusal = (
                    f"Step {number} has no one value to accept. If that is intended, record it again: {record}"
                )
                return None
            expected = fill(str(old), variables)
            if stated := _stated(expected, str(receipt.found_value), trial):
                self.refusal = f'The trial itself says "{stated}". If that has changed, edit the trial.'
                return None
            self.changes.append(f'Step {number}: expected "{expected}", found "{receipt.found_value}"')
            recorded = _with(recorded, arguments)
        return None

    def _pictures(self, trial: Trial, draft: Path) -> dict[Path, Path]:
        taken = pictures_taken(trial.ledger.receipts, trial.ledger.folder())
        volatile = {
            number: parts for criterion in self._recording.criteria for number, parts in criterion.volatile.items()
        }
        pictures, unconfirmed = {}, {}
        for kept in pictures_of(self._file):
            number = recordings.number_of(kept)
            now = taken.get(number, kept)
            changed = picture_change(kept, now, volatile.get(number, ()))
            pictures[picture_path(draft, number)] = now if changed else kept
            if changed:
                before = trial.ledger.folder() / trial.bench.keep(f"recorded-{number}.png", kept.read_bytes()).path
                self.changes.append(f"Picture {number}: expected {before}, found {now}")
                seen = (picture for picture in trial.bench.settings.confirm if picture.resolve() != now.resolve())
                if all(picture_change(picture, now, volatile.get(number, ())) for picture in seen):
                    unconfirmed[now] = f"{self.changes[-1]}\n  It must show: {self._claims_of(number, trial)}"
        if unconfirmed:
            flags = " ".join(shlex.quote(f"--agent-qa-confirm={picture}") for picture in unconfirmed)
            command = f"If it does, confirm that: {trial.identity.rerun} --agent-qa-update {flags}"
            self.refusal = "\n".join(
                ["A criterion rests on a picture that has changed.", *unconfirmed.values(), command]
            )
        return pictures

    def _claims_of(self, picture: int, trial: Trial) -> str:
        pictured = [receipt for receipt in trial.ledger.receipts if receipt.screenshots]
        looks = [str(receipt.step.args.get("looks", "")) for receipt in pictured[picture - 1 : picture]]
        criteria = [criterion.text for criterion in self._recording.criteria if picture in criterion.pictures]
        return "; ".join(filter(None, [*looks, *criteria]))


def _with(recorded: RecordedStep, arguments: Json) -> RecordedStep:
    return RecordedStep.model_validate(recorded.model_dump(exclude_defaults=True) | arguments)


def _accepting(receipt: Receipt, found: Any) -> tuple[Any, Json]:
    """What the check expected, and the arguments with which it expects what it found. None, if there are none."""
    arguments = receipt.step.args
    part, _, which = receipt.failed_part.partition(" ")
    if found is None or not receipt.check:
        return None, {}
    if part == "name" and (name := _LAST_NAME.search(target := str(arguments["target"]))):
        escaped = str(found).replace("\\", "\\\\").replace('"', '\\"')
        return name[1], {"target": f'{target[: name.start()]}"{escaped}"'}
    if part == "json" and which in arguments.get("json", {}):
        old = arguments["json"][which]
        # True for false, or nothing for something, is the opposite of a claim and not another value.
        is_alike = (
            not isinstance(old, bool)
            and isinstance(found, _kind_of(old))
            and not isinstance(found, bool)
            and (found or not old)
        )
        return (old, {"json": arguments["json"] | {which: found}}) if is_alike else (None, {})
    if part == "text" and isinstance(texts := arguments.get("text"), list):
        return (which, {"text": [found if text == which else text for text in texts]}) if which in texts else (None, {})
    if part not in arguments or isinstance(arguments[part], bool):
        return None, {}
    return arguments[part], {part: found}


def _kind_of(value: object) -> type | tuple[type, ...]:
    return (int, float) if isinstance(value, int | float) else type(value)


def _stated(expected: str, found: str, trial: Trial) -> str:
    """The trial's own words that the new value would contradict: all of the old one, or a word or number that went."""
    asked = trial.bench.asked()
    gone = [number for number in _NUMBER.findall(expected) if number not in _NUMBER.findall(found)]
    # "$77.00" is stated by "77 dollars" too.
    said = {re.sub(r"[.,]0+$", "", number) for number in _NUMBER.findall(asked)}
    said |= {str(count) for count, words in enumerate(_COUNTS) if re.search(rf"\b({words})\b", asked, re.IGNORECASE)}
    if number := next((number for number in gone if re.sub(r"[.,]0+$", "", number) in said), ""):
        return number
    words = [word for word in re.findall(r"[^\W\d]{4,}", expected) if not phrase(word, any_case=True).search(found)]
    return next((text for text in (expected, *words) if phrase(text, any_case=True).search(asked)), "")
