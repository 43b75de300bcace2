"""The surveyor's tools for planning. Code checks each trial as it is planned, and says what is wrong with it."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar, get_args

from pydantic import ValidationError

from pytest_agentqa.core.case import Basis, Case
from pytest_agentqa.core.data import Data, Json, explain, nearest
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.placeholders import names_in, templated
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.settings import ANONYMOUS
from pytest_agentqa.core.text import clip
from pytest_agentqa.engine.context import TrialResources
from pytest_agentqa.engine.pilot_tools import PilotTool, tool_schema
from pytest_agentqa.engine.redaction import map_strings
from pytest_agentqa.features.data.values import misspelling
from pytest_agentqa.features.discover.about import problem_with_quote
from pytest_agentqa.features.discover.state import PlannedFlow, PlannedTrial, State
from pytest_agentqa.sources.mission import quoted_words

DataT = TypeVar("DataT", bound=Data)
_LONGEST_TEXT = 1000
_LONGEST_NAME = 50
_LONGEST_NOTES = 2500
_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}


def slug(words: str) -> str:
    """Fit for a file's name on any disk, and for `-k`."""
    return "_".join(re.findall(r"[^\W_]+", words.lower()))[:_LONGEST_NAME].strip("_")


class Plan:
    """Adds to the state's planned trials and flows."""

    def __init__(
        self, state: State, bench: TrialResources, existing: Sequence[Case], flows: Mapping[str, Case], most: int
    ) -> None:
        self.state = state
        self.existing = existing
        self.existing_flows = flows
        self._bench = bench
        self._most = most

    @property
    def room(self) -> int:
        return max(self._most - len(self.state.planned), 0)

    def add_trial(self, arguments: Json) -> str:
        trial = self._read(PlannedTrial, arguments)
        trial = trial.but(feature=slug(trial.feature), name=slug(trial.name))
        if not (trial.feature and trial.name and trial.criterion):
            raise ToolError("A trial needs a feature, a name and a criterion.")
        if trial.source != "quoted":
            trial = trial.but(quote="")
        if trial.persona == ANONYMOUS:
            trial = trial.but(persona="")
        others = [planned for planned in self.state.planned if planned.name != trial.name]
        if problem := self._problem_with(trial, others):
            raise ToolError(f"{trial.name} was not planned. {problem}")
        replaced = len(others) < len(self.state.planned)
        self.state.planned = [*others, trial]
        self.state.save(self._bench.root)
        return f"{trial.name} replaces the earlier one." if replaced else ""

    def add_flow(self, arguments: Json) -> str:
        flow = self._read(PlannedFlow, arguments)
        flow = flow.but(name=slug(flow.name))
        if not (flow.name and flow.task and flow.criterion):
            raise ToolError("A flow needs a name, a task and a criterion.")
        if flow.name in map(str.lower, self.existing_flows):
            raise ToolError(f"The flow {flow.name} exists already. Use it, or choose another name.")
        if not self.state.surface.writes:
            raise ToolError(
                "The app has sent no write, so what a flow makes may be gone when its trial opens the page. "
                "Have each criterion make its own data."
            )
        self.state.flows = [*(known for known in self.state.flows if known.name != flow.name), flow]
        self.state.save(self._bench.root)
        return ""

    def set_notes(self, notes: str) -> None:
        self.state.notes = clip(self._lasting(notes), _LONGEST_NOTES)

    def _read(self, shape: type[DataT], arguments: Json) -> DataT:
        given = {key: value for key, value in arguments.items() if value not in (None, "")}
        try:
            return shape.model_validate(map_strings(given, self._fit_to_keep))
        except ValidationError as error:
            raise ToolError(explain(error, shape)) from None

    def _fit_to_keep(self, text: str) -> str:
        if len(text) > _LONGEST_TEXT:
            raise ToolError(f"A text may have {_LONGEST_TEXT:,} characters. Split the trial.")
        for name in names_in(text):
            if problem := misspelling(name, self._bench.variables):
                raise ToolError(problem)
        return self._lasting(" ".join(text.split()))

    def _lasting(self, text: str) -> str:
        """With no secret, and no value that was only this survey's."""
        return templated(self._bench.clean(text), {name: self._bench.variables[name] for name in ("unique", "url")})

    def _problem_with(self, trial: PlannedTrial, others: Sequence[PlannedTrial]) -> str:
        if len(others) >= self._most:
            return f"The plan is full, at {self._most} trials. To replace one, use its name."
        if trial.name in (case.name.lower() for case in self.existing):
            return "A trial of that name exists. If it does not cover this, choose another name."
        criteria = [(other.name, other.persona, other.criterion) for other in others]
        criteria += [
            (case.name, case.scenario.login_persona or "", criterion.text)
            for case in self.existing
            for criterion in case.criteria
        ]
        for name, persona, text in criteria:
            if persona == trial.persona and quoted_words(text) == quoted_words(trial.criterion):
                return f"{name} has that criterion already."
        personas = {ANONYMOUS, *self._bench.settings.personas}
        for name in {trial.persona or ANONYMOUS, *trial.others} - personas:
            return f'There is no persona "{name}". {nearest(name, personas)}'
        flows = {*self.existing_flows, *(flow.name for flow in self.state.flows)}
        for name in set(trial.setup) - flows:
            return f'There is no flow "{name}". {nearest(name, flows)}'
        return problem_with_quote(trial.quote, self.state.about) if trial.source == "quoted" else ""


class _PlanningTool(PilotTool):
    reserved = True

    def __init__(self, plan: Plan) -> None:
        self._plan = plan


class PlanTrial(_PlanningTool):
    schema = tool_schema(
        "trial",
        "Plan one trial. The trials of a feature share a file. Names are a few words in snake_case. "
        "persona: who is logged in at the start. others: personas to switch to. setup: flows to run first. "
        "clock: only if the time of day matters, when the page's own clock starts, as 2030-01-31T15:00:00; "
        "the trial can then move it on. A server's clock is not changed.",
        {
            "feature": _TEXT,
            "name": _TEXT,
            "criterion": _TEXT,
            "source": _TEXT | {"enum": list(get_args(Basis))},
            "quote": _TEXT,
            "persona": _TEXT,
            "others": _TEXTS,
            "setup": _TEXTS,
            "clock": _TEXT,
        },
        ["feature", "name", "criterion", "source"],
    )

    def use(self, arguments: Json, receipts: Sequence[Receipt], unseen: Sequence[Receipt]) -> str:
        return self._plan.add_trial(arguments) or "Planned."


class PlanFlow(_PlanningTool):
    schema = tool_schema(
        "flow",
        "Plan set-up of several steps that three or more trials need, if the app keeps its data on a server. It is "
        "recorded once, and runs before each of them, as its persona and with its {{unique}}, in a page of its own.",
        {"name": _TEXT, "task": _TEXT, "criterion": _TEXT},
        ["name", "task", "criterion"],
    )

    def use(self, arguments: Json, receipts: Sequence[Receipt], unseen: Sequence[Receipt]) -> str:
        return self._plan.add_flow(arguments) or "Planned."


class Finish(_PlanningTool):
    schema = tool_schema(
        "finish",
        "End the plan. notes: for those who run the trials, in under 300 words, how to reach each page and form, the "
        "targets that worked, and any control that is awkward. Nothing on what is right or wrong.",
        {"notes": _TEXT},
    )
    ends = True

    def __init__(self, plan: Plan, gaps: Callable[[], str]) -> None:
        """`gaps` gives the reason to hand it back, if there is one."""
        super().__init__(plan)
        self._gaps = gaps

    def use(self, arguments: Json, receipts: Sequence[Receipt], unseen: Sequence[Receipt]) -> str:
        if notes := arguments.get("notes"):
            self._plan.set_notes(str(notes))
        if gaps := self._gaps():
            raise ToolError(gaps)
        return "Finished."
