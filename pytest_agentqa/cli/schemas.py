"""`agentqa schema`: JSON Schemas, drawn from the types that read and write each file."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from pydantic import TypeAdapter

from pytest_agentqa.core.case import scenario_with
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.recording import Recording
from pytest_agentqa.core.result import Result, Run
from pytest_agentqa.core.settings import settings_with
from pytest_agentqa.evals.dataset import Dataset
from pytest_agentqa.features.flows.keys import NOT_FOR_FLOWS, FlowOwnKeys
from pytest_agentqa.files import about_file, write_whole
from pytest_agentqa.plugin.builtins import scenario_key_models, settings_tables
from pytest_agentqa.plugin.configuration import COMMAND_KEYS

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_SCENARIO_KEYS = {
    "name": "The item's name, unique in its file.",
    "tasks": "Goals, not click paths. With no criteria, they are the criteria.",
    "criteria": "What must be seen. An advisory criterion is reported and never gates.",
    "adoption_criteria": "More criteria.",
    "starting_url": "Where the trial starts, relative to the app's address.",
    "tools": "The toolsets offered to the pilot, such as browser, http or shell.",
    "fixtures": "pytest fixtures to set up first.",
    "marks": "pytest marks for the item.",
    "device": "A Playwright device name, such as iPhone 13. A list makes an item for each.",
    "context": "Playwright's options for the browser, over those of the settings.",
    "pending": "Not built yet: skipped and counted. A string gives the reason.",
    "max_steps": "The most actions that the pilot may take.",
    "token_budget": "The most tokens that the pilot may use.",
    "time_budget_seconds": "The longest that the pilot may work.",
    "login_persona": "The persona, from the settings, as whom the trial starts.",
    "personas": "Others to whom the trial may switch.",
    "user_identity": "Who the pilot is.",
    "business_context": "Why they are trying the product.",
    "phases": "Stages that the pilot works through.",
    "stop_when": "When the pilot should finish.",
    "mode": "journey refuses typed addresses and hidden controls.",
}


def _of(shape: Any) -> Json:
    return _DIALECT | TypeAdapter(shape).json_schema()


def _with_single_items(schema: Json) -> Json:
    """Where a list is expected, one item may stand alone."""
    for field in schema["properties"].values():
        if field.get("type") == "array":
            items = field.pop("items")
            field["anyOf"] = [{"type": field.pop("type"), "items": items}, items]
    return schema


def _trial() -> Json:
    scenario = _with_single_items(scenario_with(scenario_key_models()).model_json_schema())
    definitions = scenario.pop("$defs")
    definitions["WrittenCriterion"] = {"anyOf": [{"type": "string", "minLength": 1}, definitions["WrittenCriterion"]]}
    for key, description in _SCENARIO_KEYS.items():
        scenario["properties"][key]["description"] = description
    scenario["anyOf"] = [{"required": [key]} for key in ("tasks", "criteria", "adoption_criteria", "pending")]
    definitions["FlowUse"] = {"anyOf": [{"type": "string", "minLength": 1}, definitions["FlowUse"]]}
    del scenario["properties"]["clock"]["anyOf"]  # TOML has dates of its own, for which JSON Schema has no type.
    return _DIALECT | {
        "title": "trial.toml",
        "type": "object",
        "properties": {
            "scenario": {"type": "array", "items": scenario},
            "flow": {"type": "array", "items": _flow(scenario)},
        },
        "additionalProperties": False,
        "$defs": definitions,
    }


def _flow(scenario: Json) -> Json:
    own = _with_single_items(FlowOwnKeys.model_json_schema())["properties"]
    own["parameters"] = {"anyOf": [own["parameters"], {"type": "array", "items": {"type": "string"}}]}
    keys = (key for key in scenario["properties"] if key not in NOT_FOR_FLOWS)
    shared = {key: {"$ref": f"#/properties/scenario/items/properties/{key}"} for key in keys}
    about = {"title": "Flow", "description": "Steps that are recorded once, for any trial's setup or teardown."}
    return scenario | about | {"properties": shared | own}


def _settings() -> Json:
    schema = _with_single_items(_of(settings_with(settings_tables())))
    for key in COMMAND_KEYS:
        schema["properties"][key]["anyOf"].append({"type": "array", "items": {"type": "string"}})
    return schema


SCHEMAS: dict[str, Callable[[], Json]] = {
    "trial": _trial,
    "dataset": lambda: _of(Dataset),
    "settings": _settings,
    "report": lambda: _of(Run),
    "result": lambda: _of(Result),
    "receipt": lambda: _of(Receipt),
    "recording": lambda: _of(Recording),
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SCHEMAS)))
@click.option(
    "--into", type=click.Path(file_okay=False, path_type=Path), help="Write NAME.schema.json here; all by default."
)
def schema_command(names: tuple[str, ...], into: Path | None) -> None:
    """Print the JSON Schema of a file that pytest-agentqa reads or writes."""
    if not (names or into):
        raise click.UsageError(f"Name a schema: {', '.join(SCHEMAS)}.")
    for name in names or SCHEMAS:
        text = json.dumps(SCHEMAS[name](), indent=2) + "\n"
        if into is None:
            click.echo(text, nl=False)
            continue
        with about_file(into):
            write_whole(into / f"{name}.schema.json", text)
