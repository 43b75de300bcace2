import json
from pathlib import Path

import click

from pytest_agentqa.cli.traces import FORMAT
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.evals.dataset import MAX_BYTES
from pytest_agentqa.evals.types import NamedData, as_text, collapse
from pytest_agentqa.files import about_file, read_json, read_text, write_whole

_NEEDS = {"kwargs": {"value"}, "wrap": {"purpose", "name", "data"}}


@click.command()
@click.option("--input", "trace", default="trace.jsonl", type=click.Path(path_type=Path), show_default=True)
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="A new file, or a dataset to add to.")
@click.option("--description", help="The entry's name; its arguments by default.")
def command(trace: Path, output: Path | None, description: str | None) -> None:
    """Turn a trace into an entry of a dataset. What the app gave becomes the expectation, so read it."""
    with about_file(trace):
        entry = _entry(lines := _lines(trace), description)
    if output is None:
        click.echo(_written(entry), nl=False)
        return
    with about_file(output):
        there = read_json(output, MAX_BYTES) if output.exists() else _new_file(output, entry, lines)
        if isinstance(there, dict) and isinstance(there.get("entries"), list):
            own = {key: value for key, value in entry.items() if key != "evaluators" or not there.get("evaluators")}
            there["entries"].append(own)
        elif there != entry:
            raise UsageError("the file exists and is no dataset. Choose another --output.")
        write_whole(output, _written(there))
    click.echo(f"Wrote the entry to {output}. Check that its expectation is right.")


def _new_file(path: Path, entry: Json, lines: list[Json]) -> Json:
    """A file with a dataset's name is collected as one, so an entry can't stand alone in it."""
    if not path.name.endswith(".dataset.json"):
        return entry
    if not (runnable := next(each.get("runnable") for each in lines if each["type"] == "kwargs")):
        raise UsageError('a new dataset needs a "runnable", and the trace names none. Take the trace again.')
    return {"runnable": runnable, "entries": []}


def _lines(path: Path) -> list[Json]:
    lines = []
    for number, text in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
        try:
            line = json.loads(text) if text.strip() else {"type": "blank"}
            if not _NEEDS.get(line["type"], set()) <= line.keys():
                raise ValueError
        except (ValueError, KeyError, TypeError, RecursionError):
            raise UsageError(f"line {number} is not a line of a trace. Make one with `agentqa trace`.") from None
        if line.get("format", FORMAT) != FORMAT:
            raise UsageError("it was written by a newer pytest-agentqa. Upgrade, or take the trace again.")
        lines.append(line)
    return lines


def _entry(lines: list[Json], description: str | None) -> Json:
    arguments = [each["value"] for each in lines if each["type"] == "kwargs"]
    if len(arguments) != 1 or not isinstance(arguments[0], dict):
        raise UsageError('a trace has one line of the type "kwargs", which holds an object.')
    if any(each["type"] == "error" for each in lines):
        raise UsageError("the app failed in this trace, so its output is no expectation.")
    wraps = [(each["purpose"], NamedData(str(each["name"]), each["data"])) for each in lines if each["type"] == "wrap"]
    inputs: Json = {}
    for name, value in (each for purpose, each in wraps if purpose == "input"):
        if inputs.setdefault(name, value) != value:
            raise UsageError(f'the input "{name}" had two values, and an entry holds one. Give each its own name.')
    if not (outputs := [each for purpose, each in wraps if purpose == "output"]):
        raise UsageError('the trace has no output. Return one, or mark one with wrap(..., purpose="output").')
    expectation = collapse(outputs)
    return {
        "description": description or ", ".join(map(as_text, arguments[0].values()))[:80].strip() or "no arguments",
        "input_data": arguments[0],
        "eval_input": [{"name": name, "value": value} for name, value in inputs.items()],
        "expectation": expectation,
        "evaluators": ["ExactMatch" if isinstance(expectation, int | float) else "Factuality"],
    }


def _written(document: Json) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
