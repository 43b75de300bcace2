"""The toolset that runs a dataset's app, a Runnable or a plain function, with one entry's arguments."""

import asyncio
import copy
import inspect
import io
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from pytest_agentqa.core.data import Json, explain
from pytest_agentqa.core.errors import HarnessError, ToolError, UsageError
from pytest_agentqa.core.receipt import Check, Observation
from pytest_agentqa.core.text import as_json, clip
from pytest_agentqa.core.toolset import Toolset, TrialContext, step
from pytest_agentqa.evals.capture import Capture, is_async
from pytest_agentqa.evals.figure import Figure
from pytest_agentqa.evals.types import Entry, NamedData
from pytest_agentqa.evals.usercode import Crashed, LoopBlocked, UserCodeRunner, resolve, user_code_runner

MAX_OUTPUT = 2_000_000


@dataclass(frozen=True)
class _StartedApp:
    run: Callable[[Any], Any]
    arguments: type[BaseModel] | None
    instance: Any = None

    async def on_the_loop(self, input_data: Json) -> Any:
        return await _awaited(self.run(self._validated(input_data)))

    def in_a_thread(self, input_data: Json) -> Any:
        returned = self.run(self._validated(input_data))
        return _awaited(returned) if inspect.isawaitable(returned) or inspect.isasyncgen(returned) else plain(returned)

    def _validated(self, input_data: Json) -> Any:
        copied, shape = copy.deepcopy(input_data), self.arguments
        if shape is None:
            return copied
        try:
            return shape.model_validate(copied)
        except ValidationError as error:
            raise UsageError(f"The entry's input_data does not fit {shape.__name__}: {explain(error, shape)}") from None


class App:
    """A dataset's app. It is imported and set up once, by the first entry that runs."""

    def __init__(self, reference: str, root: Path, near: Path, runner: UserCodeRunner) -> None:
        self._reference, self._root, self._near = reference, root, near
        self._runner = runner
        self._starts: dict[int, asyncio.Task[_StartedApp]] = {}

    async def run(self, input_data: Json, capture: Capture) -> Any:
        """What the app returned, made plain. Raises Crashed for what the app itself did with these arguments."""
        generation = self._runner.generation
        if generation not in self._starts:
            self._starts[generation] = asyncio.create_task(self._start())
        started = await asyncio.shield(self._starts[generation])
        with capture.running() as context:
            call = started.on_the_loop if is_async(started.run) else started.in_a_thread
            return await self._runner.call(call, input_data, context=context)

    async def close(self) -> None:
        start = self._starts.pop(self._runner.generation, None)
        (started,) = await asyncio.gather(start, return_exceptions=True) if start else [None]
        if isinstance(started, _StartedApp):
            await self._stage("teardown", getattr(started.instance, "teardown", None))

    async def _start(self) -> _StartedApp:
        found = await self._stage("import", lambda: resolve(self._reference, self._root, self._near))
        if not hasattr(found, "run"):
            if not callable(found) or inspect.isclass(found):
                raise UsageError(f"{self._reference} is neither a function nor a class with a run method.")
            return _StartedApp(found, self._arguments_of(found))
        instance = (
            await self._stage("create", _on_the_loop(getattr(found, "create", found)))
            if inspect.isclass(found)
            else found
        )
        try:
            await self._stage("setup", getattr(instance, "setup", None))
        except HarnessError:
            await asyncio.gather(self._stage("teardown", getattr(instance, "teardown", None)), return_exceptions=True)
            raise
        return _StartedApp(instance.run, self._arguments_of(instance.run), instance)

    async def _stage(self, name: str, function: Callable[[], Any] | None) -> Any:
        try:
            return await self._runner.call(function) if function else None
        except Crashed as crash:
            raise HarnessError(f"The {name} of {self._reference} failed. {crash}\n{crash.trace}".strip()) from None

    def _arguments_of(self, run: Callable[..., Any]) -> type[BaseModel] | None:
        try:
            signature = inspect.signature(run, eval_str=True)
            signature.bind(None)
        except NameError as error:
            raise UsageError(f"A type in the signature of {self._reference} can't be found: {error}.") from None
        except TypeError:
            raise UsageError(f"{self._reference} must take one argument: the entry's input_data.") from None
        kind = next(iter(signature.parameters.values())).annotation
        return kind if inspect.isclass(kind) and issubclass(kind, BaseModel) else None


def plain(value: Any) -> Any:
    """A copy as JSON holds it, but for a figure."""
    if isinstance(value, str | int | float | None) and type(value).__module__ == "builtins":
        return value
    if isinstance(value, io.IOBase):  # Reading it would leave nothing for the app.
        return plain(value.getvalue()) if isinstance(value, io.BytesIO | io.StringIO) else repr(value)
    if isinstance(value, Iterator):
        return [plain(item) for item in value]
    if isinstance(value, dict) and any(map(Figure.is_drawing, value.values())):
        return {str(key): plain(item) for key, item in value.items()}
    if figure := Figure.drawn(value):
        return figure
    try:
        return to_jsonable_python(value, fallback=_attributes, bytes_mode="base64")
    except ValueError:  # It contains itself.
        return repr(value)


def _attributes(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    public = {name: attribute for name, attribute in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    return public or repr(value)


def _on_the_loop(create: Callable[[], Any]) -> Callable[[], Any]:
    """What it makes, such as a SQLite connection, may belong to the thread that later uses it."""

    async def call() -> Any:
        return await made if inspect.isawaitable(made := create()) else made

    return call


async def _awaited(returned: Any) -> Any:
    returned = await returned if inspect.isawaitable(returned) else returned
    return plain([chunk async for chunk in returned] if isinstance(returned, AsyncIterator) else returned)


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
    apps, runner = await _apps(bench), await user_code_runner(bench)
    app = apps[path] = apps.get(path) or App(entry.runnable, bench.root, path.parent, runner)
    capture, returned, crash = await _attempt(app, entry, bench)
    if isinstance(crash, LoopBlocked):
        capture, returned, crash = await _attempt(app, entry, bench)
    if capture.problem:
        raise UsageError(capture.problem)
    if isinstance(crash, LoopBlocked):
        raise HarnessError(
            f"Other entries kept this one from running. {crash} Move blocking calls to asyncio.to_thread, "
            "or set eval_jobs = 1."
        )

    seen = {
        purpose: [NamedData(boundary.name, value) for boundary, value in capture.seen if boundary.purpose == purpose]
        for purpose in ("output", "state")
    }
    if not (seen["output"] or crash):
        if returned is None:
            raise UsageError('The app gave no output. Return one, or mark one with wrap(..., purpose="output").')
        seen["output"] = [NamedData("output", returned)]
    lines = [*_lines("output", seen["output"]), *_lines("state", seen["state"])]
    if sum(map(len, lines[: len(seen["output"])])) > MAX_OUTPUT:
        raise UsageError(f"The app's output is longer than the limit of {MAX_OUTPUT:,} characters. Return less.")
    bench.outputs[:] = seen["output"]
    figures = [value for _, value in (*seen["output"], *seen["state"]) if isinstance(value, Figure)]
    return Observation(
        observed="\n".join([f"The app failed. {crash}", crash.trace.rstrip(), *lines] if crash else lines),
        view=_given(entry, bench),
        check=Check(held=not crash),
        artifacts=tuple(bench.keep(*figure.as_file()) for figure in figures),
    )


async def _attempt(app: App, entry: Entry, bench: TrialContext) -> tuple[Capture, Any, Crashed | None]:
    capture = Capture(plain, {"input_data": entry.input_data} | entry.inputs, alone=bench.settings.eval_jobs == 1)
    try:
        return capture, await app.run(entry.input_data, capture), None
    except Crashed as crash:
        return capture, None, crash


def _given(entry: Entry, bench: TrialContext) -> str:
    lines = [f"input_data: {as_json(entry.input_data)}", *_lines("input", entry.inputs.items())]
    if entry.expectation is not None:
        lines.append(f"expectation: {as_json(entry.expectation)}")
    if entry.metadata:
        lines.append(f"eval_metadata: {as_json(entry.metadata)}")
    return "\n".join(clip(bench.redact(line), 4000) for line in lines)


def _lines(purpose: str, values: Iterable[tuple[str, Any]]) -> list[str]:
    return [f"{purpose}{'' if name == purpose else f' {name}'}: {as_json(value)}" for name, value in values]


class RunnableTools(Toolset):
    name = "runnable"

    @step("check", offered=False, timed=False)
    async def run(self) -> Observation:
        """Holds when the app ends in time and gives an output. Evaluators say whether that is right."""

        return await run_entry(self.bench)


def pytest_agentqa_toolsets() -> list[type[Toolset]]:
    return [RunnableTools]
