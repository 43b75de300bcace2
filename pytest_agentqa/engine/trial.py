"""One Case becomes one Result."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import AgentQAError, HarnessError, exit_as_error
from pytest_agentqa.core.result import CriterionResult, Result
from pytest_agentqa.core.toolset import Toolset
from pytest_agentqa.engine import recordings
from pytest_agentqa.engine.bench import Bench
from pytest_agentqa.engine.by_checks import doubt_about_script
from pytest_agentqa.engine.host import Host
from pytest_agentqa.engine.keeper import Keeper, Slot
from pytest_agentqa.engine.ledger import Ledger
from pytest_agentqa.engine.prover import Prover
from pytest_agentqa.engine.redaction import map_strings
from pytest_agentqa.engine.summary import summarise
from pytest_agentqa.engine.toolbox import Toolbox
from pytest_agentqa.engine.trial_models import TrialModels
from pytest_agentqa.engine.verdict import Circumstances, decide, decide_criterion
from pytest_agentqa.engine.vocabulary import Vocabulary

_UNAWAITED = "A step under `.aio` was never awaited, so it did not run."
_IDLE = "The trial has no criteria and made no receipt. Give it criteria, or use a qa_* fixture."


class Trial:
    def __init__(self, host: Host, case: Case, slot: Slot, find_app: Callable[[], Awaitable[str]]) -> None:
        self.case = case
        self.slot = slot
        self.notes: list[str] = []
        self.obstacles: list[str] = []
        self.unawaited = 0
        self.details: Json = {}
        self.ended = math.inf
        """When its proving did, by time.monotonic."""
        self._host = host
        self._folder = slot.folder
        self.ledger = Ledger(host.run_folder, self._folder, on_disk=slot.file is not None)
        self.bench = Bench(host, case, self.ledger, find_app)
        self.toolbox = Toolbox(self.bench, self.ledger, Vocabulary(host.toolsets()))
        self._models = TrialModels(host.models, self.bench.redactor)
        self.prover = Prover(self.toolbox, self._models, host.evaluators())
        self.keeper = Keeper(host, slot, self.toolbox)
        self._proving: asyncio.Task[None] | None = None
        self._decided: tuple[object, list[CriterionResult]] = (None, [])
        self._started = time.monotonic()
        self._flies = bool(case.criteria) and case.script is None
        self.bench.live = self._flies and (
            host.settings.mode == "live" or not (slot.recording and slot.recording.exists())
        )

    def establish(self, **facts: Any) -> None:
        """Add to the Circumstances. The first word on each stands."""
        self.obstacles += filter(None, [facts.get("obstacle")])
        known = self.prover.facts
        self.prover.facts = replace(known, **{key: getattr(known, key) or value for key, value in facts.items()})

    def discount(self, seconds: float) -> None:
        """Time that was not its own, as when it was proven ahead of its turn and then waited."""
        self._started += seconds

    async def prove(self) -> None:
        """Runs once, however often it is awaited."""
        self._proving = self._proving or asyncio.create_task(self._prove())
        await self._proving

    async def _prove(self) -> None:
        try:
            with exit_as_error():
                if self.case.script is not None:
                    await self.prover.run_script()
                elif self._flies:
                    await self._replay_or_fly()
        except AgentQAError as error:
            self.establish(obstacle=str(error))
        except OSError as error:
            self.establish(obstacle=f"The trial could not run: {error}")
        self.ended = time.monotonic()

    @property
    def at_rest(self) -> bool:
        """Proving, concluding and closing have nothing left to do, so the trips to the engine's loop can be saved."""
        proving, kinds = self._proving, [type(each) for each in self.bench.toolsets.values()]
        if self._flies or not (proving and proving.done()) or proving.cancelled() or proving.exception():
            return False
        return all(each.conclude is Toolset.conclude and each.close is Toolset.close for each in kinds)

    def crashed_with(self, error: BaseException) -> bool:
        """Whether this came from a bug of ours or of a plugin, and so says nothing about the product."""
        done = self._proving and self._proving.done() and not self._proving.cancelled()
        return bool(done and self._proving and self._proving.exception() is error)

    async def _replay_or_fly(self) -> None:
        assert self.slot.recording
        settings, models = self._host.settings, self._host.models
        file = settings.reproduce or self.slot.recording
        recording = self.keeper.earlier = recordings.load(file)
        current = recording is not None and recording.digest == self.case.digest_for(recording.format)
        self.establish(recorded=recording is not None and not settings.reproduce)
        if settings.reproduce:
            if not (recording and current):
                raise HarnessError(f"{settings.reproduce} is not a reproduction of this trial as it now stands.")
            await self.prover.replay(recording, file, may_heal=False)
            self.establish(doubt="The failure did not recur. To prove the trial, run it without --agent-qa-reproduce.")
        elif recording and current and settings.mode != "live":
            await self.prover.replay(recording, file, may_heal=True)
        elif models.has("pilot") or settings.mode == "live":
            await self.prover.fly()
        elif recording:
            self.establish(doubt="The trial was edited after it was recorded, and there is no model to fly it again.")
        else:
            why = "replay mode never calls a model" if settings.mode == "replay" else "no model is set"
            raise HarnessError(
                f"There is no recording of this trial, and {why}. Fly it once with: {self._fly_command('auto')}"
            )

    def _fly_command(self, mode: str) -> str:
        settings = self._host.settings
        model = "" if settings.model else " --agent-qa-model=PROVIDER/MODEL (or =agent, for your coding agent)"
        return self.slot.rerun + f" --agent-qa-mode={mode}" * (mode == "live" or settings.mode != mode) + model

    @property
    def passes(self) -> bool:
        """As things stand."""
        return decide(self._criteria(), self._facts())[1] == "passed"

    def result(self) -> Result:
        """As things stand. Call it again after anything more is established."""
        criteria, facts = self._criteria(), self._facts()
        verdict, outcome = decide(criteria, facts)
        findings: Json = {"details": self.details}
        for instrument in self.prover.instruments:
            found = instrument.findings()
            findings |= found | {"details": findings["details"] | found.get("details", {})}
        summary = summarise(verdict, outcome, criteria, facts, self.prover.cut_short, self._fly_command("live"))
        clean = self.bench.clean
        return Result(
            **map_strings(findings, clean),
            summary=clean(summary),
            criteria=tuple(map(self._cleaned, criteria)),
            notes=tuple(map(clean, self.prover.notes + self.notes)),
            id=self.slot.id,
            verdict=verdict,
            outcome=outcome,
            mode=self.prover.mode if self.case.criteria else "script",
            usage=self._models.usage,
            models=self._models.names,
            seconds=round(time.monotonic() - self._started, 3),
            folder=self._folder,
            last_receipt=self.ledger.last_hash,
            artifacts=tuple(self.ledger.artifacts),
            rerun=self.slot.rerun,
        )

    async def conclude(self) -> Result:
        """Once nothing more can be established: keep the proof, or what helps to understand why there is none."""
        result = self.result()
        for toolset in list(self.bench.toolsets.values()):
            with suppress(AgentQAError, OSError):
                async with asyncio.timeout(self._host.settings.step_timeout):
                    await toolset.conclude(passed=result.verdict == "PASS")
        if self._flies and self.prover.mode != "none":
            try:
                self.notes += self.keeper.keep(result, self.prover.judgments)
            except OSError as error:
                self.establish(obstacle=f"The recording could not be written: {error}")
        return self.result()

    async def close(self) -> None:
        if self._proving:
            self._proving.cancel()
            await asyncio.wait([self._proving])
        await self.toolbox.close()

    def _criteria(self) -> list[CriterionResult]:
        judgments, confidence = self.prover.judgments, self._host.settings.confidence
        basis, receipts = (self.ledger.last_hash, dict(judgments)), self.ledger.receipts
        if basis != self._decided[0]:
            criteria = self.case.criteria
            self._decided = basis, [decide_criterion(c, judgments.get(c.id), receipts, confidence) for c in criteria]
        return self._decided[1]

    def _cleaned(self, criterion: CriterionResult) -> CriterionResult:
        texts = {key: getattr(criterion, key) for key in ("id", "text", "reason", "quote")}
        cleaned = {key: self.bench.clean(text) for key, text in texts.items()}
        return criterion if cleaned == texts else criterion.but(**cleaned)

    def _facts(self) -> Circumstances:
        facts, receipts = self.prover.facts, self.ledger.receipts
        # A test's own blocked step raises, and is the test's to handle.
        blocked = next((each for each in receipts if each.status == "blocked" and each.by != "test"), None)
        if blocked and not facts.hindrance and self.bench.guards.write_quota is None:
            facts = replace(facts, hindrance=f"A guard blocked {blocked.step}: {blocked.observed}")
        if breach := next((each for each in receipts if each.breaches and each.by != "test"), None):
            facts = replace(facts, failure=f"{breach.step} failed: {breach.breaches[0]}")
        if self.unawaited:
            facts = replace(facts, obstacle=facts.obstacle or _UNAWAITED)
        if not self.case.criteria:
            idle = "" if receipts else _IDLE
            facts = replace(facts, obstacle=facts.obstacle or idle, doubt=facts.doubt or doubt_about_script(receipts))
        return replace(facts, strict=True) if self._host.settings.strict else facts
