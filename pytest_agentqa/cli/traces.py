"""`agentqa trace` and `format`: one real run of an app as lines of JSON, and a dataset's entry made from it."""

import asyncio
import importlib
import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import click

from pytest_agentqa.cli.project import project_root
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import HarnessError, UsageError
from pytest_agentqa.core.text import as_json, plural, printable
from pytest_agentqa.engine.redaction import redactor_for
from pytest_agentqa.evals.app import App, plain
from pytest_agentqa.evals.capture import Capture
from pytest_agentqa.evals.dataset import MAX_BYTES
from pytest_agentqa.evals.types import NamedData, as_text, collapse
from pytest_agentqa.evals.usercode import Crashed, UserCodeRunner
from pytest_agentqa.files import about_file, read_json, read_text, write_whole
from pytest_agentqa.plugin.configuration import read_environment, read_settings

FORMAT = 1
_NEEDS = {"kwargs": {"value"}, "wrap": {"purpose", "name", "data"}}


@dataclass
class Trace:
    """One real run of an app: its arguments, wrapped values and model calls."""

    lines: list[Json] = field(default_factory=list)
    instrumented: bool = False
    failure: str = ""


def take_trace(reference: str, arguments: Json, root: Path, limit: float) -> Trace:
    trace, capture = Trace(), Capture(plain, alone=True)

    async def run() -> Any:
        async with UserCodeRunner.lifetime(limit) as runner:
            app = App(reference, root, Path.cwd(), runner)
            try:
                return await app.run(arguments, capture)
            except Crashed as crash:
                trace.failure = f"The app failed. {crash}\n{crash.trace}".strip()
            finally:
                try:
                    await app.close()
                except HarnessError as error:
                    trace.failure = trace.failure or str(error)

    with _model_calls() as exporter:
        returned = asyncio.run(run())
        spans = exporter.get_finished_spans() if exporter else ()
    trace.instrumented = exporter is not None
    wraps = [{"type": "wrap", **vars(boundary), "data": value} for boundary, value in capture.seen]
    if returned is not None and all(wrap["purpose"] != "output" for wrap in wraps):
        wraps.append({"type": "wrap", "purpose": "output", "name": "output", "data": returned})
    calls = [_model_call(span) for span in spans if span.attributes.get("openinference.span.kind") == "LLM"]
    given = {"type": "kwargs", "format": FORMAT, "runnable": reference, "value": arguments}
    trace.lines = [given, *wraps, *calls]
    if trace.failure:
        trace.lines.append({"type": "error", "message": trace.failure})
    return trace


@contextmanager
def _model_calls() -> Iterator[Any]:
    """Each installed OpenInference instrumentor reports to a provider of our own, which sends nothing anywhere."""
    exporter = None
    with ExitStack() as stack:
        for point in entry_points(group="openinference_instrumentor"):
            with suppress(ImportError):  # The library that it instruments, or OpenTelemetry's SDK, is not installed.
                provider = importlib.import_module("opentelemetry.sdk.trace").TracerProvider(shutdown_on_exit=False)
                export = importlib.import_module("opentelemetry.sdk.trace.export")
                memory = importlib.import_module("opentelemetry.sdk.trace.export.in_memory_span_exporter")
                instrumentor = point.load()()
                exporter = exporter or memory.InMemorySpanExporter()
                provider.add_span_processor(export.SimpleSpanProcessor(exporter))
                instrumentor.instrument(tracer_provider=provider)
                stack.callback(instrumentor.uninstrument)
        yield exporter


def _model_call(span: Any) -> Json:
    llm = _nested(span.attributes).get("llm", {})
    asked = {}
    with suppress(ValueError):
        asked = json.loads(llm.get("invocation_parameters", "{}"))
    return {
        "type": "llm_span",
        "provider": llm.get("provider") or llm.get("system"),
        "request_model": asked.get("model"),
        "response_model": llm.get("model_name"),
        "input_messages": [sent.get("message") for sent in llm.get("input_messages", ())],
        "output_messages": [received.get("message") for received in llm.get("output_messages", ())],
        "tool_definitions": [tool.get("tool") for tool in llm.get("tools", ())],
        "input_tokens": llm.get("token_count", {}).get("prompt"),
        "output_tokens": llm.get("token_count", {}).get("completion"),
        "duration_ms": round((span.end_time - span.start_time) / 1e6, 1),
        "error": span.status.description,
    }


def _nested(flat: Mapping[str, Any]) -> Any:
    """OpenInference writes a list of messages as `llm.input_messages.0.message.role`."""
    groups: dict[str, Json] = {}
    for key, value in flat.items():
        first, _, rest = key.partition(".")
        groups.setdefault(first, {})[rest] = value
    nested = {key: group[""] if "" in group else _nested(group) for key, group in groups.items()}
    is_list = nested and all(map(str.isdecimal, nested))
    return [nested[key] for key in sorted(nested, key=int)] if is_list else nested


@click.command()
@click.option("--runnable", required=True, metavar="FILE.py:NAME", help="A Runnable, or a function.")
@click.option("--input", "given", required=True, type=click.Path(path_type=Path), help="Its arguments, as JSON.")
@click.option("--output", default="trace.jsonl", type=click.Path(dir_okay=False, path_type=Path), show_default=True)
def trace_command(runnable: str, given: Path, output: Path) -> None:
    """Run an app once with its real inputs, and write its wraps and model calls as JSONL."""
    with about_file(given):
        if not isinstance(arguments := read_json(given), dict):
            raise UsageError("it must hold a JSON object of arguments.")
    if output.suffix != ".jsonl" and output.exists():
        raise UsageError(f"{output} exists and is no trace. Choose another --output.")
    environment = read_environment(root := project_root())
    settings = read_settings(root, environment, {})
    redactor = redactor_for(settings, environment)
    trace = take_trace(runnable, arguments, root, settings.eval_timeout)
    with about_file(output):
        write_whole(output, "".join(as_json(redactor.deep(line)) + "\n" for line in trace.lines))
    kinds = [line["type"] for line in trace.lines]
    click.echo(
        f"Wrote {plural(kinds.count('wrap'), 'wrap')} and {plural(kinds.count('llm_span'), 'model call')} to {output}."
    )
    if not trace.instrumented:
        click.echo('To see model calls, install an extra such as "pytest-agentqa[trace-openai]".')
    if trace.failure:
        raise click.ClickException(printable(redactor.text(trace.failure)))


@click.command()
@click.option("--input", "trace", default="trace.jsonl", type=click.Path(path_type=Path), show_default=True)
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="A new file, or a dataset to add to.")
@click.option("--description", help="The entry's name; its arguments by default.")
def format_command(trace: Path, output: Path | None, description: str | None) -> None:
    """Turn a trace into an entry of a dataset. What the app gave becomes the expectation, so read it."""
    with about_file(trace):
        entry = _entry(lines := _read_trace(trace), description)
    if output is None:
        click.echo(_as_document(entry), nl=False)
        return
    with about_file(output):
        document = read_json(output, MAX_BYTES) if output.exists() else _new_file(output, entry, lines)
        if isinstance(document, dict) and isinstance(document.get("entries"), list):
            own = {key: value for key, value in entry.items() if key != "evaluators" or not document.get("evaluators")}
            document["entries"].append(own)
        elif document != entry:
            raise UsageError("the file exists and is no dataset. Choose another --output.")
        write_whole(output, _as_document(document))
    click.echo(f"Wrote the entry to {output}. Check that its expectation is right.")


def _new_file(path: Path, entry: Json, lines: list[Json]) -> Json:
    """A file with a dataset's name is collected as one, so an entry can't stand alone in it."""
    if not path.name.endswith(".dataset.json"):
        return entry
    if not (runnable := next(line.get("runnable") for line in lines if line["type"] == "kwargs")):
        raise UsageError('a new dataset needs a "runnable", and the trace names none. Take the trace again.')
    return {"runnable": runnable, "entries": []}


def _read_trace(path: Path) -> list[Json]:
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
    arguments = [line["value"] for line in lines if line["type"] == "kwargs"]
    if len(arguments) != 1 or not isinstance(arguments[0], dict):
        raise UsageError('a trace has one line of the type "kwargs", which holds an object. Take the trace again.')
    if any(line["type"] == "error" for line in lines):
        raise UsageError("the app failed in this trace, so its output is no expectation. Fix it and trace it again.")
    wraps = [(line["purpose"], NamedData(str(line["name"]), line["data"])) for line in lines if line["type"] == "wrap"]
    inputs: Json = {}
    for name, value in (named for purpose, named in wraps if purpose == "input"):
        if inputs.setdefault(name, value) != value:
            raise UsageError(f'the input "{name}" had two values, and an entry holds one. Give each its own name.')
    if not (outputs := [named for purpose, named in wraps if purpose == "output"]):
        raise UsageError('the trace has no output. Return one, or mark one with wrap(..., purpose="output").')
    expectation = collapse(outputs)
    return {
        "description": description or ", ".join(map(as_text, arguments[0].values()))[:80].strip() or "no arguments",
        "input_data": arguments[0],
        "eval_input": [{"name": name, "value": value} for name, value in inputs.items()],
        "expectation": expectation,
        "evaluators": ["ExactMatch" if isinstance(expectation, int | float) else "Factuality"],
    }


def _as_document(document: Json) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
