"""The replay that tests a recording before it is saved, and the pilot's second try if that fails."""

from collections import Counter
from collections.abc import Container, Sequence
from functools import partial
from itertools import zip_longest

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.placeholders import templated
from pytest_agentqa.core.receipt import Receipt, general_path, writes_by_step
from pytest_agentqa.core.recording import RecordedStep, Recording
from pytest_agentqa.core.text import clip
from pytest_agentqa.engine.behaviour import general_fault
from pytest_agentqa.engine.briefing import render
from pytest_agentqa.engine.judged import pictures_taken, with_volatile_regions
from pytest_agentqa.engine.pilot_tools import PilotTool, tool_schema
from pytest_agentqa.engine.player import Player
from pytest_agentqa.engine.recording_writer import Draft
from pytest_agentqa.engine.trial import Trial


class Rehearsal:
    """One replay of a draft. What differs from the live run, while every check holds, is taken out of the draft."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.played = False
        self.passed = False
        self.problem = ""
        self.notes: list[str] = []

    def prepare(self, trial: Trial) -> None:
        trial.prove_with(partial(self._play, trial), live=False)

    async def _play(self, trial: Trial) -> None:
        trial.inputs.record_has_recording()
        player = Player(self.draft.recording, self.draft.file, trial.toolbox)
        await player.play(past_differences=True)
        if not any(receipt.status == "failed" for receipt in player.played.values()) and not player.broken:
            pictures = pictures_taken(trial.ledger.receipts, trial.ledger.folder())
            steadied = _steadied(self.draft.recording, player, trial)
            player.hold_to(with_volatile_regions(steadied, self.draft.file, pictures))
        await trial.runner.judge_replay(player)
        result = trial.result()
        self.played = result.outcome != "error"
        self.passed = result.verdict in ("PASS", "STALE")
        self.problem = clip(_problem(trial, player) or result.summary, 700)
        self.draft = self.draft.holding(player.recording)
        self.notes = [
            f"Each replay of criterion {criterion} will need an evaluator: its checks don't cover it, and {change}."
            for criterion, change in player.outdated.items()
        ]


def _problem(trial: Trial, player: Player) -> str:
    for number, receipt in player.played.items():
        if receipt.status == "failed":
            return trial.bench.clean(f"Step {number}, {receipt.step}, did not hold: {receipt.observed}")
    unproven = (criterion.reason for criterion in trial.inputs.criteria() if criterion.verdict != "PASS")
    return trial.bench.clean(trial.inputs.failure or player.broken or next(unproven, ""))


def _steadied(recording: Recording, player: Player, trial: Trial) -> Recording:
    receipts, variables = trial.ledger.receipts, trial.bench.variables
    writes = writes_by_step(receipts)
    accepted_then = Counter(kind for step in recording.steps for kind in step.accepted)
    sent_now = [write for receipt in player.played.values() for write in writes[receipt.id]]
    accepted_now = Counter(templated(write.kind, variables) for write in sent_now if not write.refused)
    refused_now = {templated(write.kind, variables) for write in sent_now if write.refused}
    # A write that takes a typed value to the app is never beside the point, and a refusal is a finding.
    carrying = {kind for step in recording.steps if step.carries for kind in step.accepted if kind not in step.by_timer}
    volatile = {
        kind
        for kind in accepted_then.keys() | accepted_now.keys()
        if accepted_then[kind] != accepted_now[kind] and not player.behaviour.was_sent_as_recorded(kind)
    } - (carrying | refused_now)
    steps = [
        _steadied_step(step, player.played[number], volatile, player.behaviour.not_kept(number))
        for number, step in enumerate(recording.steps, 1)
    ]
    reads = (refusal for receipt in receipts if not receipt.writes for refusal in receipt.refusals)
    refusals = {general_fault(refusal, variables) for refusal in reads}
    return recording.but(
        steps=tuple(steps),
        background=tuple(sorted({*recording.background, *volatile})),
        known_refusals=tuple(sorted({*recording.known_refusals, *refusals})),
    )


def _steadied_step(step: RecordedStep, receipt: Receipt, volatile: set[str], not_kept: Container[str]) -> RecordedStep:
    return step.but(
        sends=tuple(kind for kind in step.sends if kind not in volatile),
        by_timer=tuple(kind for kind in step.by_timer if kind not in volatile),
        keeps={kind: kept for kind, kept in step.keeps.items() if kind not in not_kept},
        redirects=_without_made_up_names(step.redirects, general_path(receipt.redirected_to)),
    )


def _without_made_up_names(then: str, now: str) -> str:
    """`/notes/brave-otter` and `/notes/calm-heron` are one place. `/notes` and `/login` are not."""
    pairs = list(zip_longest(then.split("/"), now.split("/")))
    differing = [at for at, (one, other) in enumerate(pairs) if one != other and "{{" not in (one or "")]
    if len(differing) != 1 or differing[0] < 2 or None in pairs[-1]:
        return then
    return "/".join("*" if at in differing else str(one) for at, (one, _) in enumerate(pairs))


class SecondTry:
    """A live run in which the pilot is told why its first steps did not replay. It is judged like any other."""

    def __init__(self, draft: Draft, problem: str) -> None:
        self.was_judged = False
        self._tool = _DataIsUsedUp()
        self._effects = {criterion.id for criterion in draft.recording.criteria if criterion.effect}
        self._orders = render("second_try.md.j2", steps=[step.step for step in draft.recording.steps], problem=problem)

    @property
    def data_is_used_up(self) -> bool:
        return self._tool.used

    def prepare(self, trial: Trial) -> None:
        trial.prove_with(partial(self._run, trial), live=True)

    async def _run(self, trial: Trial) -> None:
        trial.runner.pilot_tools.append(self._tool)
        await trial.runner.run_live(self._orders, worth_judging=lambda: not self._tool.used)
        self.was_judged = bool(trial.inputs.judgments) and not trial.inputs.circumstances().interruption
        # What the first run left must not stand in for an effect.
        for name in self._effects & trial.inputs.judgments.keys():
            trial.inputs.record_judgment(trial.inputs.judgments[name].but(effect=True))


class _DataIsUsedUp(PilotTool):
    schema = tool_schema("data_is_used_up", "End: the first run used up the data that the tasks name.", {})
    ends = True

    def __init__(self) -> None:
        self.used = False

    def use(self, arguments: Json, receipts: Sequence[Receipt], unseen: Sequence[Receipt]) -> str:
        self.used = True
        return "Noted."
