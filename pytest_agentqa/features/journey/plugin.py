"""Holds a journey to what the page offers, and reports the actions that each task took."""

from functools import partial

import pytest

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Actor, Step
from pytest_agentqa.engine.steps import StepDefinition
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features.journey.toolset import TASK, Journey

_TRAVELLERS = ("pilot", "replay")
_NO_EFFORT = ("open", "on_dialog", "persona.switch")


def _is_journey(trial: Trial) -> bool:
    flies = bool(trial.case.criteria) and trial.case.script is None
    return flies and (trial.bench.settings.journey or trial.case.scenario.mode == "journey")


def pytest_agentqa_before_trial(trial: Trial) -> None:
    if _is_journey(trial):
        trial.bench.toolset(Journey).begin()
        trial.toolbox.rules.append(partial(_rule, trial))


def _rule(trial: Trial, definition: StepDefinition, step: Step, by: Actor) -> None:
    if by not in _TRAVELLERS:
        return
    if definition.spec.address and not _is_opening(trial, step, by):
        raise ToolError("Journey mode allows no typed address. Use a link or button that the page shows.")
    unnamed = len(trial.case.scenario.tasks) > 1 and TASK not in trial.bench.variables
    if by == "pilot" and definition.spec.kind == "act" and unnamed and trial.runner.mode == "live":
        raise ToolError(f"First say which task this is for, as in {TASK}(1).")


def _is_opening(trial: Trial, step: Step, by: Actor) -> bool:
    """The host opens the start page for a pilot, and so that is the first step of a recording."""
    first = by == "replay" and not any(each.by == "replay" for each in trial.ledger.receipts)
    start = trial.case.scenario.starting_url or ""
    return first and step.name == "open" and trial.bench.fill(step.args.get("path", "")) == trial.bench.fill(start)


@pytest.hookimpl(trylast=True)  # That runs it before a project's verifier, which may read the details.
def pytest_agentqa_after_trial(trial: Trial) -> None:
    if not _is_journey(trial):
        return
    tasks = trial.case.scenario.tasks
    receipts = [each for each in trial.ledger.receipts if each.by in _TRAVELLERS]
    # A recording that was not flown as a journey doesn't say where one task ends.
    marked = len(tasks) == 1 or any(TASK in each.captured for each in receipts)
    rows: list[Json] = [{"task": text, "actions": 0, "receipts": []} for text in (tasks if marked else ()) or ["All"]]
    row = rows[0]
    for receipt in receipts:
        row = rows[int(receipt.captured[TASK]) - 1] if TASK in receipt.captured else row
        if receipt.kind == "act" and receipt.status == "done" and receipt.step.name not in _NO_EFFORT:
            row["actions"] += 1
            row["receipts"].append(receipt.id)
    trial.details["journey"] = rows
