"""The survey: a crawl with no model, and then a pilot that explores what links don't reach and plans the trials."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from textwrap import shorten
from typing import Any

import jinja2

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import HarnessError, ToolError
from pytest_agentqa.core.model import ToolCall
from pytest_agentqa.core.placeholders import UNIQUE_VALUE, today_of
from pytest_agentqa.core.receipt import Receipt, Step, without_refs
from pytest_agentqa.core.settings import ANONYMOUS
from pytest_agentqa.core.text import clip
from pytest_agentqa.core.toolset import StepSpec
from pytest_agentqa.engine.chat import Chat
from pytest_agentqa.engine.pilot import ACT
from pytest_agentqa.engine.pilot_steps import Batch
from pytest_agentqa.engine.redaction import secrets_of
from pytest_agentqa.engine.steps import manual
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features.coverage.crawl import crawl
from pytest_agentqa.features.coverage.settings import CoverageSettings
from pytest_agentqa.features.discover.about import unquoted_clauses
from pytest_agentqa.features.discover.plan import Finish, Plan, PlanFlow, PlanTrial
from pytest_agentqa.features.discover.surface import is_aimed_at, page_of
from pytest_agentqa.features.ticket_run.pilot import TicketPilot
from pytest_agentqa.tools.browser.toolset import Browser

PROMPTS = Path(__file__).with_name("prompts")
MOST_STEPS = 200
_MOST_PAGES = 80
_MOST_LISTED = 30
_ROOM_FOR_EXISTING = 40_000
_MOST_CHANGES = {"+ ": 8, "- ": 4}
_LONGEST_CHANGE = 160
_FILES = (".rss", ".atom", ".xml", ".json", ".txt", ".zip", ".gz", ".png", ".jpg", ".svg")
_OPENERS = ("button", "tab", "menuitem")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(PROMPTS), undefined=jinja2.StrictUndefined, trim_blocks=True
)


async def survey(trial: Trial, plan: Plan, routes: Iterable[str]) -> None:
    bench = trial.bench
    trial.models.get("pilot")  # With no model, say so before the crawl.
    usual = bench.settings
    most = min(usual.get(CoverageSettings).coverage_pages, _MOST_PAGES)
    brief: Json = {"coverage_samples": 1, "coverage_pages": most, "coverage_accessibility": None}
    bench.settings = replace(usual, **brief)
    table = await crawl(bench, list(dict.fromkeys([*usual.personas, ANONYMOUS])), routes, trial.toolbox.on_step)
    bench.settings = usual
    pages = [page for page in bench.redactor.deep(table.as_json()["pages"]) if not _is_a_sound_file(page)]
    for page in pages:
        if any(visit["status"] == "reached" and not visit["detail"] for visit in page["visits"].values()):
            plan.state.surface.pages.add(page_of(page["url"]))
    ending = await Surveyor(trial, plan, list(map(_line_for, pages))).run()
    if ending.unusable or (ending.why and not plan.state.planned):
        raise HarnessError(ending.why)


def _is_a_sound_file(page: Json) -> bool:
    statuses = {visit["status"] for visit in page["visits"].values()}
    return statuses == {"reached"} and page["url"].partition("?")[0].lower().endswith(_FILES)


def _line_for(page: Json) -> str:
    by_outcome: dict[str, list[str]] = {}
    for name, visit in page["visits"].items():
        detail = f" ({clip(visit['detail'], 120)})" if visit["detail"] and visit["status"] != "denied" else ""
        by_outcome.setdefault(visit["status"] + detail, []).append(name)
    if list(by_outcome) == ["reached"]:
        return clip(page["url"], 200)
    outcomes = (f"{outcome} for {', '.join(names)}" for outcome, names in by_outcome.items())
    return f"{clip(page['url'], 200)}: {'; '.join(outcomes)}"


def _changes_not_told(receipt: Receipt, told: str) -> list[str]:
    """To see what an app does, as with a search, the lines that came and went matter even if they are not new."""
    lines = receipt.news.split("\n") if receipt.kind == "act" else []
    # By their beginnings, since a long line is cut and a repeated one has a count. "[" begins a count of the rest.
    untold = [line for line in lines if line[2:3] != "[" and line[2:60].partition(" (×")[0] not in told]
    untold.sort(key=lambda line: 'heading "' not in line)
    return [
        clip(line, _LONGEST_CHANGE)
        for sign, most in _MOST_CHANGES.items()
        for line in [line for line in untold if line.startswith(sign)][:most]
    ]


async def _no_criterion(name: str) -> Trial:
    raise ToolError("A survey has no criteria.")


class Surveyor(TicketPilot):
    """It explores as a ticket's pilot does, and has tools to plan with in place of checks and a verdict."""

    def __init__(self, trial: Trial, plan: Plan, pages: list[str]) -> None:
        super().__init__(trial, _no_criterion)
        tools = [PlanTrial(plan), PlanFlow(plan), Finish(plan, self._gaps)]
        self._pilot_tools = {tool.schema["function"]["name"]: tool for tool in tools}
        self._reserved = list(self._pilot_tools)
        self._tools = [ACT, *(tool.schema for tool in tools)]
        self._plan = plan
        self._pages = pages
        self._controls: dict[str, str] = {}
        """Each one's page, by its name."""
        self._was_handed_back = False
        self._refused_in_turn = 0

    def _new_chat(self, task: str, orders: str) -> Chat:
        bench, plan = self._bench, self._plan
        briefing = _TEMPLATES.get_template("briefing.md.j2").render(
            about=plan.state.about,
            personas={name: persona for name, persona in bench.settings.personas.items() if name != ANONYMOUS},
            pages=self._pages,
            covered=self._covered(),
            untouched=plan.state.untouched[: 2 * _MOST_LISTED],
            flows=[f"{name} ({' '.join(case.scenario.tasks)})" for name, case in plan.existing_flows.items()]
            + [f"{flow.name} ({flow.task})" for flow in plan.state.flows],
            room=plan.room,
            steps=MOST_STEPS,
            today=today_of(bench.variables),
            unique=bench.variables["unique"],
            secrets=["{{" + name + "}}" for name in secrets_of(bench.settings, bench.environment)],
        )
        rules = (PROMPTS / "survey.md").read_text(encoding="utf-8")
        steps = "\n".join(
            f"{manual(type(toolset))}\n{toolset.further_guide}".strip() for toolset in self._steps.offered
        )
        return Chat(rules + steps, self._fit_to_send(briefing))

    def _covered(self) -> list[str]:
        lines = [
            f"{case.name}: {' '.join(criterion.text for criterion in case.criteria)}" for case in self._plan.existing
        ]
        lines += [f"{trial.name}: {trial.criterion}" for trial in self._plan.state.planned]
        return [clip(" ".join(line.split()), max(_ROOM_FOR_EXISTING // len(lines), 80)) for line in lines]

    async def _answer(self, call: ToolCall) -> str:
        try:
            return await super()._answer(call)
        except ToolError:
            self._refused_in_turn = self._turns if call.name in ("trial", "flow") else self._refused_in_turn
            raise

    async def _act(self, steps: list[Any], arguments: Json) -> str:
        return await self._explore(steps)

    async def _explored(self, receipt: Receipt) -> list[str]:
        lines = await super()._explored(receipt)
        self._take_stock([receipt])
        return [*lines, *_changes_not_told(receipt, without_refs("\n".join(lines)))]

    def _note(self, name: str, batch: Batch, folder: Callable[[], Path]) -> None:
        super()._note("step", batch, folder)

    async def _bring_up_to_date(self, chat: Chat) -> None:
        await super()._bring_up_to_date(chat)
        self._take_stock(self._receipts[:1])

    def _take_stock(self, receipts: list[Receipt]) -> None:
        surface, driver = self._plan.state.surface, self._bench.toolset(Browser).running
        surface.add_receipts(receipts)
        if driver and not (snapshot := driver.session.snapshot).refused:
            surface.add_forms(snapshot, self._bench.clean)
            for node in snapshot.nodes:
                if node.role in _OPENERS and node.name and not UNIQUE_VALUE.search(node.name):
                    self._controls.setdefault(node.name, page_of(snapshot.url))

    def _within_limits(self, step: Step, spec: StepSpec) -> Step:
        if spec.kind == "check":
            raise ToolError("A survey runs no checks. Plan a trial for it.")
        if self._steps.taken >= MOST_STEPS:
            raise ToolError("The survey's steps are used up. Plan the trials now.")
        return super()._within_limits(step, spec)

    def _nudges(self) -> list[str]:
        return [nudge.replace("run your checks", "plan the trials") for nudge in super()._nudges()]

    def _gaps(self) -> str:
        if self._over:
            return ""
        if self._was_handed_back or not self._plan.room:
            can_be_corrected = self._refused_in_turn == self._turns and self._plan.room
            return "Not finished, as a call was refused. Correct it or leave it out." if can_be_corrected else ""
        self._was_handed_back = True
        state = self._plan.state
        quotes = [trial.quote for trial in state.planned if trial.quote]
        quotes += [written.quote for case in self._plan.existing for written in case.scenario.criteria if written.quote]
        visited = {receipt.step.args.get("to") for receipt in self._receipts if receipt.step.name == "persona.switch"}
        gaps = _TEMPLATES.get_template("gaps.md.j2").render(
            room=self._plan.room,
            clauses=[clip(clause, 300) for clause in unquoted_clauses(state.about, quotes)[:_MOST_LISTED]],
            personas=[name for name in self._bench.settings.personas if name not in (*visited, ANONYMOUS)],
            controls=list(self._untried_controls())[:_MOST_LISTED],
            forms=state.surface.forms[:_MOST_LISTED],
        )
        return self._fit_to_send(gaps.strip())

    def _untried_controls(self) -> Iterator[str]:
        for name, page in self._controls.items():
            if any(map(str.isalpha, name)) and not any(is_aimed_at(receipt, name) for receipt in self._receipts):
                yield f'"{shorten(name, 40, placeholder="…")}" on {page}'
