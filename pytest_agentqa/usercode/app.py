"""A Runnable or a plain function, run with one entry's arguments."""

import asyncio
import copy
import inspect
import io
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from pytest_agentqa.core.capture import Capture, is_async
from pytest_agentqa.core.data import Json, explain
from pytest_agentqa.core.errors import HarnessError, UsageError
from pytest_agentqa.core.figure import Figure
from pytest_agentqa.usercode.references import resolve
from pytest_agentqa.usercode.runner import Crashed, UserCodeRunner


@dataclass(frozen=True)
class _Ready:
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
    """Imported and set up once, by the first entry that runs."""

    def __init__(self, reference: str, root: Path, near: Path, guest: UserCodeRunner) -> None:
        self._reference, self._root, self._near = reference, root, near
        self._guest = guest
        self._starts: dict[int, asyncio.Task[_Ready]] = {}

    async def run(self, input_data: Json, capture: Capture) -> Any:
        """What the app returned, made plain. Raises Crashed for what the app itself did with these arguments."""
        generation = self._guest.generation
        if generation not in self._starts:
            self._starts[generation] = asyncio.create_task(self._start())
        ready = await asyncio.shield(self._starts[generation])
        with capture.running() as context:
            call = ready.on_the_loop if is_async(ready.run) else ready.in_a_thread
            return await self._guest.call(call, input_data, context=context)

    async def close(self) -> None:
        start = self._starts.pop(self._guest.generation, None)
        (ready,) = await asyncio.gather(start, return_exceptions=True) if start else [None]
        if isinstance(ready, _Ready):
            await self._stage("teardown", getattr(ready.instance, "teardown", None))

    async def _start(self) -> _Ready:
        found = await self._stage("import", lambda: resolve(self._reference, self._root, self._near))
        if not hasattr(found, "run"):
            if not callable(found) or inspect.isclass(found):
                raise UsageError(f"{self._reference} is neither a function nor a class with a run method.")
            return _Ready(found, self._arguments_of(found))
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
        return _Ready(instance.run, self._arguments_of(instance.run), instance)

    async def _stage(self, name: str, function: Callable[[], Any] | None) -> Any:
        try:
            return await self._guest.call(function) if function else None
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
        return [plain(each) for each in value]
    if isinstance(value, dict) and any(map(Figure.is_drawing, value.values())):
        return {str(key): plain(each) for key, each in value.items()}
    if figure := Figure.drawn(value):
        return figure
    try:
        return to_jsonable_python(value, fallback=_attributes, bytes_mode="base64")
    except ValueError:  # It contains itself.
        return repr(value)


def _attributes(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    public = {name: each for name, each in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    return public or repr(value)


def _on_the_loop(create: Callable[[], Any]) -> Callable[[], Any]:
    """What it makes, such as a SQLite connection, may belong to the thread that later uses it."""

    async def call() -> Any:
        return await made if inspect.isawaitable(made := create()) else made

    return call


async def _awaited(returned: Any) -> Any:
    returned = await returned if inspect.isawaitable(returned) else returned
    return plain([chunk async for chunk in returned] if isinstance(returned, AsyncIterator) else returned)
