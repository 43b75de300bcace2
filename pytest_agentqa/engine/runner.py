"""Gathers one trial's evidence and has it judged: by a source's script, a replay or a live run."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from pytest_agentqa.core.case import Criterion
from pytest_agentqa.core.data import nearest
from pytest_agentqa.core.errors import HarnessError, UsageError
from pytest_agentqa.core.extensions import Evaluator, EvaluatorContext
from pytest_agentqa.core.placeholders import fill
from pytest_agentqa.core.recording import Recording
from pytest_agentqa.core.result import Evidence, Judgment, Mode
from pytest_agentqa.core.text import some_of
from pytest_agentqa.engine.context import TrialModels
from pytest_agentqa.engine.healer import Healer
from pytest_agentqa.engine.pilot import Pilot
from pytest_agentqa.engine.pilot_tools import PilotTool, SubmitVerdict
from pytest_agentqa.engine.player import Player
from pytest_agentqa.engine.redaction import map_strings
from pytest_agentqa.engine.repairs import SharedRepairs
from pytest_agentqa.engine.toolbox import Toolbox
from pytest_agentqa.engine.verdict_inputs import VerdictInputs


class TrialRunner:
    """The three ways to gather evidence: `run_script`, `run_live` and `replay`. Each ends in judgments."""

    def __init__(
        self, toolbox: Toolbox, inputs: VerdictInputs, models: TrialModels, evaluators: Mapping[str, Evaluator]
    ) -> None:
        self.mode: Mode = "none"
        self.player: Player | None = None
        self.notes: list[str] = []
        self.pilot_stopped = ""
        """Why the pilot was stopped, if it was."""
        self.pilot_tools: list[PilotTool] = [SubmitVerdict(toolbox.bench.case)]
        self._toolbox = toolbox
        self._inputs = inputs
        self._bench = toolbox.bench
        self._case = toolbox.bench.case
        self._models = models
        self._evaluators = evaluators

    async def run_script(self) -> None:
        self.mode = "script"
        for step in self._case.script or ():
            receipt = await self._toolbox.call(step, "host")
            if not (receipt.ok or receipt.check):
                self._inputs.record_run_error(f"{step} could not be done: {receipt.observed}")
                return
        await self.judge(self._case.criteria)

    async def run_live(self, orders: str = "", worth_judging: Callable[[], bool] = lambda: True) -> None:
        for name in {criterion.evaluator for criterion in self._case.criteria}:
            self._evaluator(name)
        pilot = Pilot(self._toolbox, self._models.get("pilot"), self.pilot_tools)
        self.mode = "live"
        self._bench.live = True  # It was not known until now, if the recording is outdated.
        try:
            ending = await pilot.run(orders)
        except HarnessError as error:
            if not any(receipt.check for receipt in self._toolbox.ledger.receipts):
                raise
            self._inputs.record_interruption(str(error))
        else:
            self.pilot_stopped = ending.why
            if ending.unusable:
                if not any(receipt.by == "pilot" for receipt in self._toolbox.ledger.receipts):
                    raise HarnessError(ending.why)
                self._inputs.record_interruption(ending.why)
        if worth_judging():
            await self.judge(self._case.criteria)
            await self._look_again(pilot)

    async def _look_again(self, pilot: Pilot) -> None:
        """Only new evidence gets a new judgment."""
        receipts = self._toolbox.ledger.receipts
        if not (missing := self._inputs.undecided()):
            return
        before = len(receipts)
        with suppress(HarnessError):  # The first verdict stands.
            await pilot.look_again(missing)
        if new := receipts[before:]:
            asked = {*missing, *(name for receipt in new for name in receipt.criteria)}
            await self.judge([criterion for criterion in self._case.criteria if criterion.id in asked])

    async def replay(self, recording: Recording, file: Path, repairs: SharedRepairs | None = None) -> None:
        """Only with `repairs`, and a pilot, may it heal."""
        self.mode = "replay"
        player = self.player = Player(recording, file, self._toolbox)
        if not (repairs and self._models.has("pilot")):
            await player.play()
            await self.judge_replay(player)
            return
        healer = Healer(recording, self._toolbox, self._models.get("pilot"), repairs)
        try:
            await player.play(healer)
            await self.judge_replay(player, afresh=healer.asked_the_model)
        finally:
            required = (criterion for criterion in self._inputs.criteria() if not criterion.advisory)
            await healer.finish(
                proven=player.healed
                and not self._inputs.failure
                and all(criterion.verdict == "PASS" for criterion in required)
            )

    async def judge_replay(self, player: Player, *, afresh: bool = False) -> None:
        """`afresh`: a model took steps of its own, so the evaluator judges every criterion again."""
        self.mode, self.player, recording = "replay", player, player.recording
        failure = player.behaviour.difference() or player.failed_check()
        self._inputs.record_failure(failure)
        self._inputs.record_incomplete(player.broken)
        if new := player.behaviour.new_writes():
            self.notes.append(f"The app sent writes that the recording lacks: {some_of(new)}")
        for number, step in player.relocations().items():
            self.notes.append(
                f"Step {number} found its target changed:\n- {recording.steps[number - 1].step}\n+ {step}"
            )
        judgments = list(filter(None, map(player.judgment, recording.criteria)))
        for judgment in judgments:
            self._inputs.record_judgment(judgment)
        unsupported = {judgment.criterion for judgment in judgments if judgment.answer != "supports"}
        lost = any(criterion.id in unsupported and not criterion.advisory for criterion in self._case.criteria)
        if failure or player.broken or lost:
            return
        if player.healed:
            self.mode = "healed"
            self._inputs.record_healed()
        if player.healed and afresh:
            await self.judge(self._case.criteria)
        else:
            await self._judge_again(player.outdated)
        for recorded in recording.criteria:
            # A fresh judgment may ask for more than the recorded one did, never for less.
            if fresh := self._inputs.judgments.get(recorded.id):
                covered = fresh.covered and recorded.proof == "checks"
                self._inputs.record_judgment(fresh.but(effect=fresh.effect or recorded.effect, covered=covered))

    async def _judge_again(self, outdated: Mapping[str, str]) -> None:
        criteria = [
            criterion for criterion in self._case.criteria if criterion.id in outdated and not criterion.opinion
        ]
        needs_model = [
            criterion
            for criterion in criteria
            if criterion.evaluator == "evidence" and not self._models.has("evaluator")
        ]
        for criterion in criteria:
            change = outdated[criterion.id]
            if criterion in needs_model:
                reason = f"Its checks don't cover it, {change}, and there is no model to judge it again."
                self._inputs.record_judgment(Judgment(criterion=criterion.id, answer="insufficient", reason=reason))
            elif criterion.evaluator == "evidence":
                self.notes.append(f"Criterion {criterion.id} was judged again, because {change}.")
        await self.judge([criterion for criterion in criteria if criterion not in needs_model])

    def evidence(self) -> Evidence:
        stored = Evidence(case=self._case, receipts=tuple(self._toolbox.ledger.receipts))
        return _filled_in(stored, self._bench.variables)

    async def judge(self, criteria: Sequence[Criterion]) -> None:
        try:
            await self._ask_evaluators(criteria)
        except HarnessError as error:
            self._inputs.record_evaluator_error(str(error))

    async def _ask_evaluators(self, criteria: Sequence[Criterion]) -> None:
        bench, ledger = self._bench, self._toolbox.ledger
        evidence = self.evidence()
        wanted = {criterion.id for criterion in criteria if not criterion.opinion}
        filled = [criterion for criterion in evidence.case.criteria if criterion.id in wanted]
        by_evaluator = attrgetter("evaluator")
        for name, group in groupby(sorted(filled, key=by_evaluator), by_evaluator):
            asked = list(group)
            self._toolbox.on_step("waiting for the evaluator")
            context = EvaluatorContext(self._models, bench.settings, bench.root, ledger.folder(), bench)
            answers = {
                judgment.criterion: judgment for judgment in await self._evaluator(name).judge(asked, evidence, context)
            }
            for wanted_criterion in asked:
                if wanted_criterion.id not in answers:
                    raise HarnessError(f'The evaluator "{name}" gave no judgment for criterion {wanted_criterion.id}.')
                self._inputs.record_judgment(answers[wanted_criterion.id])

    def _evaluator(self, name: str) -> Evaluator:
        if name not in self._evaluators:
            raise UsageError(f'There is no evaluator "{name}". {nearest(name, self._evaluators)}')
        return self._evaluators[name]


def _filled_in(evidence: Evidence, variables: Mapping[str, str]) -> Evidence:
    """As the app showed things, which is what an evaluator compares them with."""
    case, shown = evidence.case, partial(fill, values=variables)
    scenario = case.scenario.but(tasks=tuple(map(shown, case.scenario.tasks)))
    criteria = tuple(criterion.but(text=shown(criterion.text)) for criterion in case.criteria)
    receipts = (
        receipt.but(step=receipt.step.but(args=map_strings(receipt.step.args, shown))) for receipt in evidence.receipts
    )
    return Evidence(
        case=case.but(context=shown(case.context), scenario=scenario, criteria=criteria), receipts=tuple(receipts)
    )
