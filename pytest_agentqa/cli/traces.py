"""A trace: one real run of an app, as lines of JSON."""

import asyncio
import importlib
import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.evals.app import App, plain
from pytest_agentqa.evals.capture import Capture
from pytest_agentqa.evals.usercode import Crashed, UserCodeRunner

FORMAT = 1


@dataclass
class Trace:
    lines: list[Json] = field(default_factory=list)
    instrumented: bool = False
    failure: str = ""


def take_trace(reference: str, arguments: Json, root: Path, limit: float) -> Trace:
    trace, capture = Trace(), Capture(plain, alone=True)

    async def run() -> Any:
        async with UserCodeRunner.lifetime(limit) as guest:
            app = App(reference, root, Path.cwd(), guest)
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
    if returned is not None and all(each["purpose"] != "output" for each in wraps):
        wraps.append({"type": "wrap", "purpose": "output", "name": "output", "data": returned})
    calls = [_call(each) for each in spans if each.attributes.get("openinference.span.kind") == "LLM"]
    failed = [{"type": "error", "message": trace.failure}] * bool(trace.failure)
    given = {"type": "kwargs", "format": FORMAT, "runnable": reference, "value": arguments}
    trace.lines = [given, *wraps, *calls, *failed]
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


def _call(span: Any) -> Json:
    llm = _nested(span.attributes).get("llm", {})
    asked = {}
    with suppress(ValueError):
        asked = json.loads(llm.get("invocation_parameters", "{}"))
    return {
        "type": "llm_span",
        "provider": llm.get("provider") or llm.get("system"),
        "request_model": asked.get("model"),
        "response_model": llm.get("model_name"),
        "input_messages": [each.get("message") for each in llm.get("input_messages", ())],
        "output_messages": [each.get("message") for each in llm.get("output_messages", ())],
        "tool_definitions": [each.get("tool") for each in llm.get("tools", ())],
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
