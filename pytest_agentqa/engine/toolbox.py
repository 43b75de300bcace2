"""Every step of a pilot, a recording or a test comes through here, and only here are receipts made."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import cache, partial
from typing import Any

from pydantic import ValidationError

from pytest_agentqa.checks.places import Where
from pytest_agentqa.core import one_time_codes
from pytest_agentqa.core.data import Json, explain
from pytest_agentqa.core.errors import HarnessError, Missing, ToolError
from pytest_agentqa.core.receipt import MOST_JUDGED_CHECKS, Actor, Observation, Receipt, Step, StepKind, Write
from pytest_agentqa.core.text import clip
from pytest_agentqa.engine.context import TrialResources
from pytest_agentqa.engine.ledger import Ledger
from pytest_agentqa.engine.redaction import map_strings
from pytest_agentqa.engine.steps import StepDefinition, StepRegistry
from pytest_agentqa.sentences.steps import sentence_of
from pytest_agentqa.sentences.words import as_list

MAX_OBSERVED = 20_000
_TARGET_ARGUMENTS = ("target", "source")
_SHOWN_TEXT = {"observed", "view", "url", "faults", "refusals", "redirected_to", "breaches", "own_input"}
_SHOWN_TEXT |= {"found", "failed_part"}

Rule = Callable[[StepDefinition, Step, Actor], None]
"""Raises ToolError to refuse a step."""


class Toolbox:
    def __init__(self, bench: TrialResources, ledger: Ledger, registry: StepRegistry) -> None:
        self.bench = bench
        self.ledger = ledger
        self.registry = registry
        self.rules: list[Rule] = []
        self.on_step: Callable[[str], None] = lambda doing: None
        self._one_at_a_time = asyncio.Lock()

    async def call(self, step: Step, by: Actor, facts: Mapping[str, str] | None = None) -> Receipt:
        """`facts`: those that a recording keeps of the step's target."""
        async with self._one_at_a_time:
            self.on_step(sentence_of(step.but(args=map_strings(_plain(step.args), self.bench.clean))))
            started = time.monotonic()
            kind: StepKind = "act"
            criteria: tuple[str, ...] = ()
            self.bench.timeline.begin_step()
            try:
                definition = self.registry.definition(step.name)
                step, kind = definition.bind((), step.args), definition.spec.kind
                criteria = self._criteria_of(step, by) if kind == "check" else ()
                observation = await self._invoke(definition, step, by, facts or {})
                self._require_an_evaluator(observation, criteria)
                self._note_own_data(observation)
                if kind == "act" and not observation.only_looked:
                    self.bench.timeline.end_action(wrote=bool(observation.writes))
                elif step.name == "reload":
                    self.bench.timeline.end_reload()
            except ToolError as error:
                skipped = isinstance(error, Missing) and step.args.get("optional")
                observation = Observation(observed=str(error), status="skipped" if skipped else error.status)
            if facts:  # A healed recording keeps them.
                observation = observation.but(facts=dict(facts))
            return self._seal(observation, step=step, kind=kind, by=by, criteria=criteria, started=started)

    async def close(self) -> None:
        while self.bench.toolsets:
            await self.bench.toolsets.popitem()[1].close()

    def _note_own_data(self, observation: Observation) -> None:
        shown = f"{observation.observed}\n{observation.view}"
        for echo in observation.own_input:
            shown = shown.replace(echo, "")
        if observation.status == "done" and self.bench.variables["unique"] in shown.lower():
            self.bench.timeline.note_own_data(shown)

    def _criteria_of(self, step: Step, by: Actor) -> tuple[str, ...]:
        known = [criterion.id for criterion in self.bench.case.criteria]
        given = step.args.get("criterion")
        if given is None and by == "pilot":
            # Else a pilot could try checks until one holds, and the failures would stand against nothing.
            if len(known) != 1:
                raise ToolError(f"A check needs criterion=, one or a list of: {', '.join(known)}.")
            given = known
        ids = tuple(map(str, as_list(given)))
        if set(ids) - set(known) or (by == "pilot" and not ids):
            raise ToolError(f"There is no criterion {given!r}. This trial has: {', '.join(known) or 'none'}.")
        return ids

    def _require_an_evaluator(self, observation: Observation, criteria: Sequence[str]) -> None:
        """A picture that nobody will look at must not pass for a check."""
        if not (observation.check and observation.check.to_be_judged):
            return
        if not criteria:
            raise ToolError("looks= is judged by the evaluator, so it needs criterion=, in a trial that has criteria.")
        if sum(receipt.to_be_judged for receipt in self.ledger.receipts) >= MOST_JUDGED_CHECKS:
            raise ToolError(f"An evaluator is shown {MOST_JUDGED_CHECKS} checks of looks. Split the trial.")

    async def _invoke(self, definition: StepDefinition, step: Step, by: Actor, facts: Mapping[str, str]) -> Observation:
        for rule in self.rules:
            rule(definition, step, by)
        self.bench.actor = by
        self.bench.optional = bool(step.args.get("optional"))
        if "{{url}}" in str(step.args):
            await self.bench.app_url()
        if "{{" + one_time_codes.PREFIX in str(step.args):
            await one_time_codes.wait_for_a_lasting_code()
        filled = {
            key: map_strings(
                _plain(value) if isinstance(value, date) else value,
                partial(self.bench.fill, quoted=key in _TARGET_ARGUMENTS),
            )
            for key, value in step.args.items()
        }
        if definition.spec.kind == "check" and "that" in step.args:
            if step.args.keys() - {"that", "criterion"}:
                raise ToolError("that= is a check by itself, about earlier captures. Put the rest in another check.")
            filled["that"] = step.args["that"]  # A capture that was filled in would pass for a constant.
        args = definition.validated(filled)
        self.bench.where = _read_where(filled.get("where"))
        acted_on = str(filled.get("source") or filled.get("target"))
        self.bench.facts = {acted_on: map_strings(dict(facts), self.bench.fill)} if facts else {}
        limit = self.bench.settings.step_timeout
        if not self.bench.guards.app_url:  # The step may have to start the app.
            limit += self.bench.settings.serve_timeout
        try:
            async with asyncio.timeout(limit if definition.spec.timed else None):
                observation: Observation = await definition.method(self.bench.toolset(definition.toolset), **args)
        except TimeoutError:
            raise ToolError(f'The step was given up after {limit:g} s, the limit in "step_timeout".') from None
        if (definition.spec.kind == "check") != (observation.check is not None) and observation.status == "done":
            raise HarnessError(
                f"The step {definition.name} must return a Check if, and only if, it is declared a check."
            )
        self.bench.variables.update(observation.captured)
        check = observation.check
        if check and check.held and "held_before" not in check.model_fields_set:
            # What a toolset leaves unsaid proves nothing.
            return observation.but(check=check.but(held_before=True))
        if check and not check.held and observation.status == "done":
            return observation.but(status="failed")
        return observation

    def _seal(self, observation: Observation, *, step: Step, started: float, **facts: Any) -> Receipt:
        settings = self.bench.settings
        seen: Json = observation.model_dump(exclude_defaults=True)
        for key in seen.keys() & _SHOWN_TEXT:
            seen[key] = map_strings(seen[key], self.bench.clean)
        for key in seen.keys() & {"writes", "captured", "durable", "facts", "relocated", "found_value"}:
            seen[key] = self.bench.redactor.deep(seen[key])
        seen["writes"] = [
            write for write in seen.get("writes", ()) if not _is_ignored(Write(**write), settings.ignore_errors)
        ]
        for key in seen.keys() & {"faults", "refusals", "breaches"}:
            seen[key] = [error for error in seen[key] if not settings.is_noise(error)]
        if seen.get("breaches"):
            seen["observed"] = "\n".join([*seen["breaches"], seen.get("observed", "")]).strip()
            seen["status"] = "blocked" if observation.status == "blocked" else "failed"
        for key in ("observed", "view"):
            if len(seen.get(key, "")) > MAX_OBSERVED:
                seen["artifacts"] = [*seen.get("artifacts", ()), self.bench.keep(f"{key}.txt", seen[key])]
                seen[key] = clip(seen[key], MAX_OBSERVED)
        if observation.check and not seen.get("observed", "").strip():
            seen["observed"] = "(nothing)"
        step = step.but(args=self.bench.redact_arguments(_plain(step.args), observation.durable, facts["by"]))
        read = observation.content
        content = (lambda: self.bench.clean(read())) if read else None
        if read_data := observation.data:
            seen["data"] = cache(lambda: self.bench.redactor.deep(read_data()))
        if read_fields := observation.fields:
            seen["fields"] = cache(lambda: self.bench.redactor.deep(read_fields()))
        seen["dialog"] = observation.dialog
        seconds = round(time.monotonic() - started, 3)
        return self.ledger.seal(**seen, **facts, step=step, seconds=seconds, content=content, sent=observation.sent)


def _read_where(given: Any) -> list[Where]:
    try:
        return [Where.model_validate(table) for table in as_list(given)]
    except ValidationError as error:
        raise ToolError(f"where=: {explain(error, Where)}") from None


def _is_ignored(write: Write, noise: Sequence[str]) -> bool:
    """It must name the request: ignoring "500" must not excuse a save that broke."""
    return any("/" in part and part in f"{write.status} from {write.method} {write.path}" for part in noise)


def _plain(value: Any) -> Any:
    """An argument as JSON can hold it."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value if isinstance(value, int | float | None) else str(value)
