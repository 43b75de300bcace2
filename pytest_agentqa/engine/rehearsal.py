"""The replay that tests a recording before it is saved, and the pilot's second try if that fails."""

from collections.abc import Container, Sequence
from functools import partial
from itertools import zip_longest

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.receipt import Receipt, general_path
from pytest_agentqa.core.recording import RecordedStep, Recording
from pytest_agentqa.core.text import clip
from pytest_agentqa.engine.briefing import render
from pytest_agentqa.engine.judged import pictures_taken, with_volatile_regions
from pytest_agentqa.engine.pilot_tools import PilotTool, tool_schema
from pytest_agentqa.engine.player import Player
from pytest_agentqa.engine.recording_writer import Draft
from pytest_agentqa.engine.rehearsed_writes import RehearsedWrites
from pytest_agentqa.engine.trial import Trial

_NEVER_BY_CHANCE = ("writes", "tracking")
"""What a step `keeps` that other data can't account for."""


class Rehearsal:
    """One replay of a draft. What differs from the live run, while every check holds, is taken out of the draft."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.played = False
        self.passed = False
        self.app_is_unsteady = False
        """The same steps made the app do something else. Recording them again might take that for normal."""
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
            writes = RehearsedWrites(player, trial.ledger.receipts, trial.bench.variables, self.draft.after_reading)
            steadied = _steadied(self.draft.recording, player, writes)
            player.hold_to(with_volatile_regions(steadied, self.draft.file, pictures))
            # A refused write may only want other data, which a pilot can mend.
            reads = [receipt for receipt in trial.ledger.receipts if not (receipt.writes or receipt.ending)]
            unsteady = player.behaviour.new_error(reads) or writes.unsteady or _broken_promise(player)
            self.app_is_unsteady = bool(unsteady)
            trial.inputs.record_failure(unsteady)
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


def _broken_promise(player: Player) -> str:
    broken = (
        f"Step {number}, {receipt.step}, was recorded with {how}."
        for number, receipt in player.played.items()
        for kind, how in player.behaviour.not_kept(number).items()
        if kind in _NEVER_BY_CHANCE
    )
    return next(broken, "")


def _steadied(recording: Recording, player: Player, writes: RehearsedWrites) -> Recording:
    steps = [
        _steadied_step(step, player.played[number], writes.in_one_run, player.behaviour.not_kept(number))
        for number, step in enumerate(recording.steps, 1)
    ]
    return recording.but(steps=tuple(steps), background=tuple(sorted({*recording.background, *writes.volatile})))


def _steadied_step(step: RecordedStep, receipt: Receipt, dropped: set[str], not_kept: Container[str]) -> RecordedStep:
    return step.but(
        sends=tuple(kind for kind in step.sends if kind not in dropped),
        by_timer=tuple(kind for kind in step.by_timer if kind not in dropped),
        keeps={kind: kept for kind, kept in step.keeps.items() if kind not in not_kept or kind in _NEVER_BY_CHANCE},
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
