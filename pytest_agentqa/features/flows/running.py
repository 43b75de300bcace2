"""Runs a flow as a trial of its own, so that its checks can prove nothing of the trial that uses it."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial

import pytest

from pytest_agentqa.core.errors import AgentQAError, HarnessError, UsageError
from pytest_agentqa.core.placeholders import BUILT_IN, CLOCK_START, NOW, PLACEHOLDER, names_in, templated
from pytest_agentqa.core.result import Result
from pytest_agentqa.core.text import file_name
from pytest_agentqa.engine import recordings
from pytest_agentqa.engine.recording_writer import Draft, TrialId
from pytest_agentqa.engine.rehearsal import SecondTry
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features import shared_recordings
from pytest_agentqa.features.clock.plugin import set_clock
from pytest_agentqa.features.data.values import filled, give, misspelling, names_used_by
from pytest_agentqa.features.flows.catalogue import Flow
from pytest_agentqa.features.flows.collection import catalogue_of
from pytest_agentqa.features.flows.keys import FlowKeys, FlowUse
from pytest_agentqa.features.mocks.plugin import set_mocks, verify_mocks
from pytest_agentqa.features.update import save_update
from pytest_agentqa.plugin.handles import context_from_fixture, url_from_fixtures
from pytest_agentqa.plugin.preparation import log_in_personas
from pytest_agentqa.plugin.runtime import SET_UP_BY, SUBFOLDER, runtime_of
from pytest_agentqa.tools.connection import CONNECTION_OPTIONS
from pytest_agentqa.tools.inbox.toolset import Inbox
from pytest_agentqa.tools.personas.toolset import Personas

_SHARED_VARIABLES = ("unique", "hidden.", "smtp_port", NOW, CLOCK_START)
_TRIES = 2
"""A flow that has broken so often in a row is not run for its other users. Once could be chance."""
_BREAKS = pytest.StashKey[dict[str, "_Break"]]()
_UNTESTED = pytest.StashKey[dict[str, SecondTry | None]]()
"""Flows that were recorded in this run and have not passed a replay. One that has failed it has a second try due."""
_TOLD = pytest.StashKey[set[str]]()
"""A note on a flow goes to the first of its users."""


@dataclass
class _Break:
    first_user: str
    tries: dict[str, int] = field(default_factory=dict)
    """By the values and persona that it was run with."""
    last_user: str = ""


class FlowRunner:
    """The flows of one run of one item."""

    def __init__(self, item: pytest.Item, trial: Trial) -> None:
        self._item = item
        self._set_up = item.stash.get(SET_UP_BY, item)
        self._trial = trial
        self._runtime = runtime_of(item.config)
        self._catalogue = catalogue_of(item.config)
        self._breaks = item.config.stash.setdefault(_BREAKS, {})
        self._untested = item.config.stash.setdefault(_UNTESTED, {})
        self._teardowns: list[tuple[FlowUse, Trial]] = []
        """The next one is last."""
        self._lasting_logins = {trial: trial.bench.toolset(Personas)}
        """For each user of flows, whose session its teardown gets. A flow's own has ended by then."""
        self._count = 0

    def set_up(self, user: Trial) -> None:
        keys = user.case.scenario.get(FlowKeys)
        self._teardowns += [(use, user) for use in reversed(keys.teardown)]
        for use in keys.setup:
            flow = self._catalogue.flows[use.flow]
            _hand_back(flow, self._use(flow, use, user, "setup"), user)

    def tear_down(self, *, passed: bool) -> list[str]:
        """Returns why any of them failed. Each is run once, however often this is called."""
        problems = []
        while self._teardowns:
            use, user = self._teardowns.pop()
            flow = self._catalogue.flows[use.flow]
            try:
                self._use(flow, use, user, "teardown", after_a_failure=not passed)
            except AgentQAError as error:
                problems.append(str(error))
        return list(dict.fromkeys(problems))

    def _use(self, flow: Flow, use: FlowUse, user: Trial, phase: str, *, after_a_failure: bool = False) -> Trial:
        """Raises HarnessError if it is broken. After a failure, a teardown may only have had nothing to remove."""
        nodeid, values = self._item.nodeid, _values_for(flow, use, user)
        way = templated(repr([values, user.case.scenario.login_persona]), {"unique": user.bench.variables["unique"]})
        known = self._breaks.get(flow.name)
        if known and known.tries.get(way, 0) >= _TRIES and known.last_user != nodeid:
            raise HarnessError(f'The flow "{flow.name}" is broken. See {known.first_user}.')
        trial, result = self._run(flow, values, user, phase, may_heal=not after_a_failure)
        if result.outcome != "passed" and after_a_failure:
            raise HarnessError(f'The teardown "{flow.name}" did not finish either. See {result.folder}.')
        if result.outcome != "passed" and self._untested.get(flow.name):
            raise HarnessError(self._why_broken(flow, trial, result))
        if result.outcome != "passed":
            known = self._breaks.setdefault(flow.name, _Break(nodeid))
            known.tries[way] = _TRIES if result.mode == "live" else known.tries.get(way, 0) + 1
            known.last_user = nodeid
            if known.first_user == nodeid:
                raise HarnessError(self._why_broken(flow, trial, result))
            raise HarnessError(f'The flow "{flow.name}" is broken. See {known.first_user}, and {result.folder}.')
        if known:
            known.tries.pop(way, None)
        return trial

    def _why_broken(self, flow: Flow, trial: Trial, result: Result) -> str:
        failed = next((receipt for receipt in reversed(trial.ledger.receipts) if receipt.status == "failed"), None)
        found = f"\nIt found: {failed.observed}" if failed else ""
        place = f"{self._catalogue.shown(flow.case.path)}:{flow.case.line}"
        return f'The flow "{flow.name}" ({place}) is broken. {result.summary}{found}\nIts evidence: {result.folder}'

    def _run(
        self, flow: Flow, values: dict[str, object], user: Trial, phase: str, *, may_heal: bool
    ) -> tuple[Trial, Result]:
        wait = self._runtime.wait
        trial = self._new_trial(flow, user)
        with ExitStack() as stack:
            stack.callback(wait, trial.close)
            self._prepare(flow, trial, values, user, phase)
            if second_try := may_heal and self._untested.get(flow.name):
                del self._untested[flow.name]
                second_try.prepare(trial)
            else:
                self._choose_recording(flow, trial, stack, may_heal=may_heal)
            wait(trial.prove)
            verify_mocks(trial)
            if trial.passes:
                trial.inputs.record_incomplete(_why_not_reusable(flow, trial))
            if trial.passes and phase == "setup" and not flow.case.scenario.login_persona:
                wait(partial(trial.bench.toolset(Personas).hand_over, user.bench.toolset(Personas)))
            result = wait(trial.conclude)
        if self._runtime.settings.update and result.outcome == "passed" and (player := trial.runner.player):
            note = save_update(trial, Draft(player.recording, flow.recording), [], passed=trial)
            result = result.but(notes=(*result.notes, note)) if note else result
        self._note(flow, trial, result, phase)
        if may_heal and not second_try:
            self._keep_track(flow, trial, result)
        return trial, result

    def _keep_track(self, flow: Flow, trial: Trial, result: Result) -> None:
        """A flow's first replay is its rehearsal. Its second try waits for a use with another {{unique}}."""
        if result.mode == "live" and result.outcome == "passed" and self._runtime.settings.rehearse:
            self._untested[flow.name] = None
        elif flow.name in self._untested and result.outcome != "passed" and (first := trial.recording_writer.earlier):
            self._untested[flow.name] = SecondTry(Draft(first, flow.recording), self._why_broken(flow, trial, result))
        else:
            self._untested.pop(flow.name, None)

    def _new_trial(self, flow: Flow, user: Trial) -> Trial:
        runtime = self._runtime
        self._count += 1
        identity = TrialId(
            id=f"{self._catalogue.shown(flow.case.path)}::{flow.item_name}",
            rerun=self._trial.identity.rerun,
            file=flow.case.path,
            folder=f"{self._trial.identity.folder}/flows/{self._count}-{file_name(flow.name)}",
        )
        # The rehearsal of its user replays it.
        settings = replace(runtime.settings, reproduce=None, rehearse=False)
        find_app = partial(runtime.app_url, url_from_fixtures(self._set_up))
        trial = Trial(replace(runtime.context, settings=settings), flow.case, identity, find_app)
        trial.bench.redactor = trial.models.redactor = user.bench.redactor
        trial.bench.follows_a_failure = user.bench.follows_a_failure
        trial.toolbox.on_step = user.toolbox.on_step
        return trial

    def _prepare(self, flow: Flow, trial: Trial, values: dict[str, object], user: Trial, phase: str) -> None:
        bench, wait = trial.bench, self._runtime.wait
        # Not its user's locale or device, since one recording must serve every user.
        theirs = user.bench.context_options
        bench.set_context_options(
            context_from_fixture(self._set_up) | {key: theirs[key] for key in CONNECTION_OPTIONS if key in theirs}
        )
        bench.variables |= _variables_of(user, _SHARED_VARIABLES)
        set_clock(trial)
        give(trial, values)
        log_in_personas(self._item, trial)
        self._lasting_logins[trial] = bench.toolset(Personas)
        if not flow.case.scenario.login_persona:
            lasting = self._lasting_logins[trial] = self._lasting_logins[user]
            giver = lasting if phase == "teardown" else user.bench.toolset(Personas)
            wait(partial(giver.hand_over, bench.toolset(Personas)))
        if delivery := self._trial.bench.toolset(Inbox).delivery:
            bench.toolset(Inbox).delivery = delivery
            wait(bench.toolset(Inbox).begin)
        self.set_up(trial)
        set_mocks(self._item, trial)
        for name in names_used_by(flow.case):
            if problem := misspelling(name, [*bench.variables, *flow.keys.captures]):
                raise UsageError(f'The flow "{flow.name}": {problem}')

    def _choose_recording(self, flow: Flow, trial: Trial, stack: ExitStack, *, may_heal: bool) -> None:
        runtime = self._runtime
        stored = recordings.load(flow.recording)
        is_current = stored is not None and stored.digest == flow.case.digest
        will_be_recorded = not is_current or runtime.settings.mode == "live"
        if runtime.worker and will_be_recorded and not shared_recordings.made_in_this_run(runtime, flow.recording):
            stack.callback(shared_recordings.wait_for_turn(runtime, flow.item_name).release)
        file = shared_recordings.made_in_this_run(runtime, flow.recording)
        if is_current and not may_heal:  # With nothing to remove, healing might find something else.
            file = file or flow.recording
        if file and (recording := recordings.load(file)) and recording.digest == flow.case.digest:
            shared_recordings.replay_instead(trial, recording, file)

    def _note(self, flow: Flow, trial: Trial, result: Result, phase: str) -> None:
        own = self._trial
        own.models.usage += result.usage
        own.recording_writer.written += trial.recording_writer.written
        facts = {"name": flow.name, "phase": phase} | result.model_dump(
            include={"verdict", "outcome", "mode", "seconds", "folder"}
        )
        own.details.setdefault("flows", []).append(facts)
        if result.verdict == "PASS":
            told = self._item.config.stash.setdefault(_TOLD, set())
            notes = [note for note in (f'Flow "{flow.name}": {note}' for note in result.notes) if note not in told]
            own.notes += notes
            told.update(() if SUBFOLDER in self._item.stash else notes)  # Nobody reads a rehearsal's.


def _values_for(flow: Flow, use: FlowUse, user: Trial) -> dict[str, object]:
    """As the use says, or else the user's own value of that name, or else the default."""
    variables = user.bench.variables
    inherited = {name: variables[name] for name in flow.keys.parameters if name in variables and name not in use.values}
    written = {name: value for name, value in (flow.keys.parameters | use.values).items() if name not in inherited}
    for name, value in written.items():
        if value is None:
            raise UsageError(f'The flow "{flow.name}" needs a value for "{name}".')
        whole = PLACEHOLDER.fullmatch(str(value))
        if whole and whole[1].isidentifier() and whole[1] not in (*variables, *BUILT_IN):
            raise UsageError(f'The flow "{flow.name}" needs {value}, which has no value.')
    return filled(user, written) | inherited


def _variables_of(trial: Trial, prefixes: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, value in trial.bench.variables.items() if name.startswith(prefixes)}


def _hand_back(flow: Flow, trial: Trial, user: Trial) -> None:
    variables = trial.bench.variables
    wanted = set(names_used_by(user.case)) - user.bench.variables.keys()
    names = [*flow.keys.captures, *(name for name in flow.keys.parameters if name in wanted)]
    user.bench.variables |= _variables_of(trial, ("hidden.",))
    user.bench.numbers |= trial.bench.numbers
    give(user, {name: variables[name] for name in names})
    user.bench.remarks.append(f"Done already, to set this up: {flow.name}.")


def _why_not_reusable(flow: Flow, trial: Trial) -> str:
    """A step that has one use's value written into it would give every other user the wrong data."""
    variables = trial.bench.variables
    if missing := [name for name in flow.keys.captures if name not in variables]:
        return f"It did not capture {', '.join(missing)}. Say in its tasks where to find that."
    if trial.runner.mode != "live":
        return ""
    steps = str([(receipt.step.args, receipt.durable) for receipt in trial.ledger.receipts if receipt.ok])
    asked = names_in("\n".join([*flow.case.scenario.tasks, flow.case.scenario.starting_url or ""]))
    for name in flow.keys.parameters.keys() & asked:
        if name not in names_in(templated(steps, {name: variables[name]})):
            return (
                f"None of its steps uses {{{{{name}}}}} as it is written, so they would not serve another value. "
                "Pass the very words that are typed or chosen, or write a flow for each value."
            )
    return ""
