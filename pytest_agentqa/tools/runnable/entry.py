"""One run of the app, and what its receipt says of it."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from pytest_agentqa.core.capture import Capture
from pytest_agentqa.core.errors import HarnessError, ToolError, UsageError
from pytest_agentqa.core.evals import Entry, NamedData, as_json
from pytest_agentqa.core.figure import Figure
from pytest_agentqa.core.receipt import Check, Observation
from pytest_agentqa.core.text import clip
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.usercode.app import App, plain
from pytest_agentqa.usercode.runner import Crashed, HeldUp, guest_of

MAX_OUTPUT = 2_000_000


async def close_app(bench: TrialContext) -> None:
    """The app of this entry's dataset, if it was started."""
    if app := (await _apps(bench)).pop(bench.case.path, None):
        await app.close()


async def _apps(bench: TrialContext) -> dict[Path, App]:
    return await bench.shared(App, lambda: nullcontext({}))


async def run_entry(bench: TrialContext) -> Observation:
    entry, path = bench.case.data.get("entry"), bench.case.path
    if not isinstance(entry, Entry):
        raise ToolError("Only an entry of a dataset has a runnable.")
    apps, guest = await _apps(bench), await guest_of(bench)
    app = apps[path] = apps.get(path) or App(entry.runnable, bench.root, path.parent, guest)
    capture, returned, crash = await _attempt(app, entry, bench)
    if isinstance(crash, HeldUp):
        capture, returned, crash = await _attempt(app, entry, bench)
    if capture.problem:
        raise UsageError(capture.problem)
    if isinstance(crash, HeldUp):
        raise HarnessError(f"Other entries kept this one from running. {crash}")

    seen = {
        purpose: [NamedData(each.name, value) for each, value in capture.seen if each.purpose == purpose]
        for purpose in ("output", "state")
    }
    if not (seen["output"] or crash):
        if returned is None:
            raise UsageError('The app gave no output. Return one, or mark one with wrap(..., purpose="output").')
        seen["output"] = [NamedData("output", returned)]
    lines = [*_lines("output", seen["output"]), *_lines("state", seen["state"])]
    if sum(map(len, lines[: len(seen["output"])])) > MAX_OUTPUT:
        raise UsageError(f"The app's output is longer than the limit of {MAX_OUTPUT:,} characters.")
    bench.outputs[:] = seen["output"]
    figures = [value for _, value in (*seen["output"], *seen["state"]) if isinstance(value, Figure)]
    return Observation(
        observed="\n".join([f"The app failed. {crash}", crash.trace.rstrip(), *lines] if crash else lines),
        view=_given(entry, bench),
        check=Check(held=not crash),
        artifacts=tuple(bench.keep(*each.as_file()) for each in figures),
    )


async def _attempt(app: App, entry: Entry, bench: TrialContext) -> tuple[Capture, Any, Crashed | None]:
    capture = Capture(plain, {"input_data": entry.input_data} | entry.inputs, alone=bench.settings.eval_jobs == 1)
    try:
        return capture, await app.run(entry.input_data, capture), None
    except Crashed as crash:
        return capture, None, crash


def _given(entry: Entry, bench: TrialContext) -> str:
    lines = [f"input_data: {as_json(entry.input_data)}", *_lines("input", entry.inputs.items())]
    lines += [f"expectation: {as_json(entry.expectation)}"] * (entry.expectation is not None)
    lines += [f"eval_metadata: {as_json(entry.metadata)}"] * bool(entry.metadata)
    return "\n".join(clip(bench.redact(line), 4000) for line in lines)


def _lines(purpose: str, values: Iterable[tuple[str, Any]]) -> list[str]:
    return [f"{purpose}{'' if name == purpose else f' {name}'}: {as_json(value)}" for name, value in values]
