"""What wrap() does while an entry runs or a trace is taken."""

import copy
import functools
import inspect
import io
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any, get_args

from pytest_agentqa.core.data import nearest
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.evals.wrapping import Purpose

_CURRENT: ContextVar["Capture | None"] = ContextVar("agentqa_capture", default=None)
_RUNNING: list["Capture"] = []
_OUTSIDE_AN_ENTRY = (
    'wrap(name="{}") was called in a thread or task that belongs to no entry. Start it with asyncio.to_thread or '
    "contextvars.copy_context().run, or set eval_jobs = 1."
)


@dataclass(eq=False)
class Capture:
    """What wrap() injects and sees in one run of the app."""

    plain: Callable[[Any], Any]
    """Makes a copy that later changes to the value can't reach."""
    inputs: Mapping[str, Any] | None = None
    """None in a trace, where inputs are real and are written down."""
    alone: bool = False
    """No other entry runs beside it, so a call from any thread is its own."""
    seen: list[tuple["Boundary", Any]] = field(default_factory=list)
    problem: str = ""
    """Kept here too, since the app may swallow the exception."""

    @contextmanager
    def running(self) -> Iterator[Context]:
        """The context in which to call the app."""
        context = copy_context()
        context.run(_CURRENT.set, self)
        _RUNNING.append(self)
        try:
            yield context
        finally:
            _RUNNING.remove(self)


@dataclass(frozen=True)
class Boundary:
    """One call of wrap()."""

    purpose: Purpose
    name: str
    description: str | None = None

    def around(self, data: Any) -> Any:
        if self.purpose not in get_args(Purpose):
            raise ValueError(
                f'wrap(): there is no purpose "{self.purpose}". {nearest(self.purpose, get_args(Purpose))}'
            )
        return self._function(data) if callable(data) else self._value(data)

    def _function(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function, updated=())
        def plain(*positional: Any, **named: Any) -> Any:
            if not (capture := self._injecting()):
                return self._value(function(*positional, **named))
            value = self._injected(capture)
            return _streamed(value) if inspect.isasyncgenfunction(function) else value

        @functools.wraps(function, updated=())
        async def awaited(*positional: Any, **named: Any) -> Any:
            if capture := self._injecting():
                return self._injected(capture)
            return self._value(await function(*positional, **named))

        return awaited if is_async(function) else plain

    def _value(self, data: Any) -> Any:
        capture = self._capture()
        if capture is None:
            return data
        if inspect.iscoroutine(data):
            return self._later(data)
        if self._injecting():
            value = self._injected(capture)
            return _streamed(value) if isinstance(data, AsyncIterator) else value
        if isinstance(data, Iterator | AsyncIterator) and not isinstance(data, io.IOBase):
            chunks: list[Any] = []
            capture.seen.append((self, chunks))
            return (_tee if isinstance(data, Iterator) else _tee_async)(data, chunks, capture.plain)
        capture.seen.append((self, capture.plain(data)))
        return data

    async def _later(self, coroutine: Any) -> Any:
        if capture := self._injecting():
            coroutine.close()
            return self._injected(capture)
        return self._value(await coroutine)

    def _capture(self) -> Capture | None:
        capture, running = _CURRENT.get(), list(_RUNNING)
        if capture or not running:
            return capture
        if len(running) == 1 and running[0].alone:
            return running[0]
        for other in running:
            other.problem = other.problem or _OUTSIDE_AN_ENTRY.format(self.name)
        raise UsageError(_OUTSIDE_AN_ENTRY.format(self.name))

    def _injecting(self) -> Capture | None:
        capture = self._capture() if self.purpose == "input" else None
        return capture if capture and capture.inputs is not None else None

    def _injected(self, capture: Capture) -> Any:
        inputs = capture.inputs or {}
        if capture not in _RUNNING:  # A task that outlived its entry, and may now be working for another.
            raise UsageError(_OUTSIDE_AN_ENTRY.format(self.name))
        if self.name not in inputs:
            capture.problem = (
                f'The app asked for the input "{self.name}", which the entry\'s eval_input lacks. '
                + nearest(self.name, inputs)
            )
            raise UsageError(capture.problem)
        return copy.deepcopy(inputs[self.name])


def is_async(function: Callable[..., Any]) -> bool:
    """Also behind a plain decorator, as in OpenAI's client."""
    return any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function), type(function).__call__)))


async def _streamed(chunks: Any) -> AsyncIterator[Any]:
    for chunk in chunks:
        yield chunk


def _tee(stream: Any, chunks: list[Any], plain: Callable[[Any], Any]) -> Iterator[Any]:
    for chunk in stream:
        chunks.append(plain(chunk))
        yield chunk


async def _tee_async(stream: Any, chunks: list[Any], plain: Callable[[Any], Any]) -> AsyncIterator[Any]:
    async for chunk in stream:
        chunks.append(plain(chunk))
        yield chunk
