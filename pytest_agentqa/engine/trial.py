"""One Case becomes one Result."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import AgentQAError, HarnessError, exit_as_error
from pytest_agentqa.core.placeholders import fill, names_in
from pytest_agentqa.core.result import CriterionResult, Result
from pytest_agentqa.engine import recordings
from pytest_agentqa.engine.context import RunContext, TrialModels, TrialResources
from pytest_agentqa.engine.ledger import Ledger
from pytest_agentqa.engine.recording_writer import RecordingWriter, TrialId
from pytest_agentqa.engine.redaction import map_strings
from pytest_agentqa.engine.repairs import SharedRepairs
from pytest_agentqa.engine.runner import TrialRunner
from pytest_agentqa.engine.steps import StepRegistry
from pytest_agentqa.engine.summary import summarise
from pytest_agentqa.engine.toolbox import Toolbox
from pytest_agentqa.engine.verdict import decide
from pytest_agentqa.engine.verdict_inputs import VerdictInputs
from pytest_agentqa.sentences.evidence import ending_of, in_words


class Trial:
    """One run of one Case: `prove` gathers evidence, `inputs` holds what is known, and `result` gives the verdict."""

    def __init__(self, run: RunContext, case: Case, identity: TrialId, find_app: Callable[[], Awaitable[str]]) -> None:
        self.case = case
        self.identity = identity
        self.notes: list[str] = []
        self.details: Json = {}
        self.ended = math.inf
        """When its proving did, by time.monotonic."""
        self._run = run
        self._folder = identity.folder
        self.ledger = Ledger(run.run_folder, self._folder, on_disk=identity.file is not None)
        self.bench = TrialResources(run, case, self.ledger, find_app)
        self.toolbox = Toolbox(self.bench, self.ledger, StepRegistry(run.toolsets()))
        self.models = TrialModels(run.models, self.bench.redactor)
        self.inputs = VerdictInputs(case, self.ledger.receipts, run.settings, self.bench.guards)
        self.runner = TrialRunner(self.toolbox, self.inputs, self.models, run.evaluators())
        self.recording_writer = RecordingWriter(run, identity, self.toolbox)
        self._proving: asyncio.Task[None] | None = None
        self._gather: Callable[[], Awaitable[None]] = self._replay_or_run_live
        self._started = time.monotonic()
        self._needs_pilot = bool(case.criteria) and case.script is None
        self.bench.live = self._needs_pilot and (
            run.settings.mode == "live" or not (identity.recording and identity.recording.exists())
        )

    def prove_with(self, work: Callable[[], Awaitable[None]], *, live: bool) -> None:
        """In place of the usual choice between a replay and a live run."""
        self._gather, self.bench.live = work, live

    def discount(self, seconds: float) -> None:
        """Time that was not its own, as when it was proven ahead of its turn and then waited."""
        self._started += seconds

    def took(self, seconds: float) -> None:
        """In place of the time since it was made."""
        self._started = time.monotonic() - seconds

    async def prove(self) -> None:
        """Runs once, however often it is awaited."""
        self._proving = self._proving or asyncio.create_task(self._prove())
        await self._proving

    async def _prove(self) -> None:
        try:
            with exit_as_error():
                if self.case.script is not None:
                    await self.runner.run_script()
                elif self._needs_pilot:
                    await self._gather()
        except (AgentQAError, OSError) as error:
            self.inputs.record_run_error(str(error))
        self.ended = time.monotonic()

    def crashed_with(self, error: BaseException) -> bool:
        """Whether this came from a bug of ours or of a plugin, and so says nothing about the product."""
        done = self._proving and self._proving.done() and not self._proving.cancelled()
        return bool(done and self._proving and self._proving.exception() is error)

    async def _replay_or_run_live(self) -> None:
        assert self.identity.recording
        settings, models = self._run.settings, self._run.models
        file = settings.reproduce or self.identity.recording
        recording = self.recording_writer.earlier = recordings.load(file)
        current = recording is not None and recording.is_current_for(self.case)
        if recording and not settings.reproduce:
            self.inputs.record_has_recording()
        if settings.reproduce:
            if not recording:
                raise HarnessError(
                    f"There is no file {settings.reproduce}. If the trial failed in CI, download that run's folder "
                    "from the job's artifacts, and give the path of the trial's reproduction.json in it."
                )
            if not current:
                raise HarnessError(
                    f"{settings.reproduce} is not a reproduction of this trial, or the trial was edited since."
                )
            await self.runner.replay(recording, file)
            self.inputs.record_incomplete(
                "The failure did not recur. To prove the trial, run it without --agent-qa-reproduce."
            )
        elif recording and current and settings.mode != "live":
            repairs = None if self.bench.guards.beside_others else SharedRepairs(self._run.run_folder)
            await self.runner.replay(recording, file, repairs)
            if recording.needs_fresh_data and not settings.fresh_db and not self.passes:
                self.notes.append("This trial uses up its starting data. Restore that before you suspect the app.")
        elif models.has("pilot") or settings.mode == "live":
            await self.runner.run_live()
        elif recording:
            self.inputs.record_incomplete(
                "The trial was edited after it was recorded, and there is no model to record it again."
            )
        else:
            why = "replay mode never calls a model" if settings.mode == "replay" else "no model is set"
            raise HarnessError(
                f"There is no recording of this trial, and {why}. Record it with: {self._record_command('auto')}"
            )

    def _record_command(self, mode: str) -> str:
        settings, command = self._run.settings, self.identity.rerun
        if mode == "live" or settings.mode != mode:
            command += f" --agent-qa-mode={mode}"
        if not settings.model:
            command += " --agent-qa-model=PROVIDER/MODEL (or =agent, for your coding agent)"
        return command

    @property
    def passes(self) -> bool:
        """Whether it would pass if nothing more were recorded."""
        return decide(self.inputs.criteria(), self.inputs.circumstances())[1] == "passed"

    def result(self) -> Result:
        """The verdict on what has been recorded so far."""
        criteria, circumstances = self.inputs.criteria(), self.inputs.circumstances()
        verdict, outcome = decide(criteria, circumstances)
        receipts, placeholders = self.ledger.receipts, self._placeholders()
        criteria = [in_words(criterion, receipts, placeholders) for criterion in criteria]
        mode = self.runner.mode if self.case.criteria else "script"
        findings: Json = {"details": self.details}
        for tool in self.runner.pilot_tools:
            found = tool.findings()
            findings |= found | {"details": findings["details"] | found.get("details", {})}
        summary = summarise(
            verdict,
            outcome,
            mode,
            criteria,
            circumstances,
            last_step=ending_of(receipts, placeholders),
            pilot_stopped=self.runner.pilot_stopped,
            record_command=self._record_command("live"),
        )
        clean = self.bench.clean
        return Result(
            **map_strings(findings, clean),
            summary=clean(summary),
            criteria=tuple(map(self._cleaned, criteria)),
            notes=tuple(map(clean, dict.fromkeys(self.runner.notes + self.notes))),
            id=self.identity.id,
            verdict=verdict,
            outcome=outcome,
            mode=mode,
            usage=self.models.usage,
            models=self.models.names,
            seconds=round(time.monotonic() - self._started, 3),
            folder=self._folder,
            last_receipt=self.ledger.last_hash,
            artifacts=tuple(self.ledger.artifacts),
            rerun=self.identity.rerun,
            placeholders=placeholders,
        )

    async def conclude(self) -> Result:
        """Once nothing more can be recorded: keep the proof, or what helps to understand why there is none."""
        result = self.result()
        await self.conclude_tools(passed=result.verdict == "PASS")
        if self._needs_pilot and self.runner.mode != "none":
            try:
                self.notes += self.recording_writer.keep(result, self.inputs.judgments)
            except OSError as error:
                self.inputs.record_run_error(f"The recording could not be written: {error}")
        return self.result()

    async def conclude_tools(self, *, passed: bool) -> None:
        for toolset in list(self.bench.toolsets.values()):
            with suppress(AgentQAError, OSError):
                async with asyncio.timeout(self._run.settings.step_timeout):
                    await toolset.conclude(passed=passed)

    async def close(self) -> None:
        if self._proving:
            self._proving.cancel()
            await asyncio.wait([self._proving])
        await self.toolbox.close()

    def _placeholders(self) -> dict[str, str]:
        """A secret is not among the variables, so it stays a placeholder."""
        names = {name for receipt in self.ledger.receipts for name in names_in(str(receipt.step.args))}
        values = {name: fill(f"{{{{{name}}}}}", self.bench.variables) for name in sorted(names)}
        return {name: self.bench.clean(value) for name, value in values.items() if not names_in(value)}

    def _cleaned(self, criterion: CriterionResult) -> CriterionResult:
        texts = {key: getattr(criterion, key) for key in ("id", "text", "reason", "quote", "mismatch")}
        shown = tuple(map(self.bench.clean, criterion.shown))
        return criterion.but(shown=shown, **{key: self.bench.clean(text) for key, text in texts.items()})
