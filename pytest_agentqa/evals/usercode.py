"""Loads a project's own Python, an app or an evaluator, and runs it where it can't block the engine.

Coroutines share one loop of their own, since an app's clients and locks belong to a loop. Functions run in threads.
"""

import asyncio
import functools
import importlib
import importlib.util
import inspect
import sys
import threading
import time
import traceback
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from contextvars import Context, copy_context
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from pytest_agentqa.core.data import nearest
from pytest_agentqa.core.errors import AgentQAError, UsageError
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.evals.wrapping import arm

_SLOW_SECONDS, _STUCK_SECONDS = 0.1, 0.5
"""Seconds after which a loop that does not answer has held its coroutines up, and after which it is given up."""
_PACKAGE_FOLDER = str(Path(__file__).parents[1])
_importing = threading.RLock()


class Crashed(Exception):
    """The user's code raised, or ran out of time."""

    def __init__(self, brief: str, trace: str = "", error: BaseException | None = None) -> None:
        super().__init__(brief)
        self.error = error
        self.trace = trace


class LoopBlocked(Crashed):
    """It ran out of time because another coroutine blocked the loop."""


class UserCodeRunner:
    """Calls the user's functions, each within a time limit."""

    def __init__(self, limit: float) -> None:
        arm()
        self.generation = 0
        """Counts the loops that were given up as blocked. What was made on one of them can't be used."""
        self._limit = limit
        self._loop: _Loop | None = None

    @classmethod
    @asynccontextmanager
    async def lifetime(cls, limit: float) -> AsyncIterator["UserCodeRunner"]:
        runner = cls(limit)
        try:
            yield runner
        finally:
            if runner._loop:
                await asyncio.wait([asyncio.wrap_future(runner._loop.stop())], timeout=_STUCK_SECONDS)

    async def call(self, function: Callable[..., Any], *arguments: Any, context: Context | None = None) -> Any:
        """Raises Crashed, or an error of our own as it is."""
        context = context or copy_context()
        if inspect.iscoroutinefunction(function):
            return await self._await(lambda: function(*arguments), context)
        outcome = asyncio.wrap_future(_DaemonThreads.start(context.run, _guarded, function, *arguments))
        if not (await asyncio.wait([outcome], timeout=self._limit))[0]:
            outcome.cancel()
            raise Crashed(self._too_long)
        result = _unpacked(outcome.result())
        return await self._await(lambda: result, context) if inspect.isawaitable(result) else result

    async def _await(self, make: Callable[[], Any], context: Context) -> Any:
        loop = self._loop = self._loop or _Loop()
        submitted, job = time.monotonic(), loop.submit(make, context)
        try:
            # Time spent behind coroutines that block the loop, one after another, is not this one's.
            while (left := self._limit + (job.started or max(submitted, loop.last_start)) - time.monotonic()) > 0:
                if (await asyncio.wait([job.outcome], timeout=left))[0]:
                    return _unpacked(job.outcome.result())
        finally:
            loop.cancel(job)
        blocker = asyncio.current_task(loop.loop)
        answered = loop.ping()
        if (await asyncio.wait([answered], timeout=_SLOW_SECONDS if blocker else _STUCK_SECONDS))[0] and job.started:
            raise Crashed(self._too_long)
        if not (await asyncio.wait([answered], timeout=_STUCK_SECONDS))[0] and self._loop is loop:
            self._loop, self.generation = None, self.generation + 1
            loop.stop()
        raise (Crashed if job.task and blocker is job.task else LoopBlocked)(
            f"{self._too_long} The event loop was blocked."
        )

    @property
    def _too_long(self) -> str:
        return f'It did not finish in {self._limit:g} s, the limit in "eval_timeout".'


async def user_code_runner(bench: TrialContext) -> UserCodeRunner:
    return await bench.shared(UserCodeRunner, lambda: UserCodeRunner.lifetime(bench.settings.eval_timeout))


@dataclass
class _Job:
    make: Callable[[], Any]
    outcome: asyncio.Future[tuple[Any, BaseException | None]]
    """On the engine's loop."""
    started: float = 0
    task: asyncio.Task[Any] | None = None


class _Loop:
    """The event loop for the user's coroutines, in a thread of its own."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.last_start = 0.0
        self._engine = asyncio.get_running_loop()
        self._stopping = asyncio.Event()
        self.loop.set_default_executor(_DaemonThreads())
        self._ended = _DaemonThreads.start(self._serve)

    def submit(self, make: Callable[[], Any], context: Context) -> _Job:
        job = _Job(make, self._engine.create_future())

        def begin() -> None:
            job.task = self.loop.create_task(self._run(job), context=context.copy())

        _call_soon(self.loop, begin)
        return job

    def cancel(self, job: _Job) -> None:
        if not job.outcome.done():
            _call_soon(self.loop, lambda: job.task and job.task.cancel())

    def ping(self) -> asyncio.Future[None]:
        """Done as soon as the loop is free."""
        answered = self._engine.create_future()
        _call_soon(self.loop, lambda: _call_soon(self._engine, lambda: answered.set_result(None)))
        return answered

    def stop(self) -> Future[Any]:
        self.loop.call_soon_threadsafe(self._stopping.set)
        return self._ended

    async def _run(self, job: _Job) -> None:
        job.started = self.last_start = time.monotonic()
        outcome: tuple[Any, BaseException | None]
        try:
            outcome = await job.make(), None
        except BaseException as error:  # Even sys.exit() costs only this call.
            outcome = None, error
        _call_soon(self._engine, lambda: job.outcome.set_result(outcome))

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop):
            while not self._stopping.is_set():
                # asyncio lets these out of the loop when a task of the app's own raises them.
                with suppress(SystemExit, KeyboardInterrupt):
                    self.loop.run_until_complete(self._stopping.wait())


class _DaemonThreads(ThreadPoolExecutor):
    """A thread for each call. A pool's threads would be waited for at exit, and a hung one for ever."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self.start(lambda: fn(*args, **kwargs))

    @staticmethod
    def start(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()

        def work() -> None:
            try:
                future.set_result(function(*arguments))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=work, name="agentqa-app", daemon=True).start()
        return future


def _guarded(function: Callable[..., Any], *arguments: Any) -> tuple[Any, BaseException | None]:
    try:
        return function(*arguments), None
    except BaseException as error:
        return None, error


def _unpacked(outcome: tuple[Any, BaseException | None]) -> Any:
    result, error = outcome
    if error is None:
        return result
    if isinstance(error, AgentQAError):
        raise error
    summary = traceback.TracebackException.from_exception(error)
    user_frames = [frame for frame in summary.stack if not frame.filename.startswith((_PACKAGE_FOLDER, "<frozen"))]
    summary.stack = traceback.StackSummary.from_list(user_frames)
    raise Crashed(f"It raised {''.join(summary.format_exception_only()).strip()}", "".join(summary.format()), error)


def _call_soon(loop: asyncio.AbstractEventLoop, callback: Callable[[], object]) -> None:
    with suppress(RuntimeError):  # The loop is closed.
        loop.call_soon_threadsafe(callback)


def resolve(reference: str, root: Path, near: Path) -> Any:
    """Imports `path/file.py:name` or `package.module:name`. A path starts at `root`, the working folder or `near`."""
    where, _, name = reference.rpartition(":")
    if not (where and name):
        raise UsageError(f'"{reference}" does not name a file and a function. Write it as path/file.py:name.')
    with _importing:
        _make_importable(root)
        module = _from_file(_find(where, root, near), root) if where.endswith(".py") else importlib.import_module(where)
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        known = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise UsageError(f'{where} has no "{name}". {nearest(name, known)}') from None


def _find(written: str, root: Path, near: Path) -> Path:
    above = (folder for folder in near.parents if folder.is_relative_to(root))
    for base in (root, Path.cwd(), near, *above):
        if (path := base / written.replace("\\", "/")).is_file():
            return path.resolve()
    raise UsageError(f"There is no file {written} under {root}. Write its path from that folder.")


def _from_file(path: Path, root: Path) -> ModuleType:
    """The module that the project itself would import, so that its state and a conftest.py's patches are shared."""
    for module in list(sys.modules.values()):
        # Anything can be in sys.modules, and a lazy module would be loaded by a plain look at it.
        if inspect.getattr_static(module, "__file__", None) == str(path):
            return module
    base = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    _make_importable(base)
    for start in (base, root) if base != path.parent else (root, base):
        if path.is_relative_to(start) and _leads_to(name := _dotted(path.relative_to(start)), path):
            return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location(f"agentqa_user_{len(sys.modules)}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise
    return module


def _dotted(path: Path) -> str:
    return ".".join(path.with_suffix("").parts).removesuffix(".__init__")


def _leads_to(name: str, path: Path) -> bool:
    """Not when another module has the name, as with two files called app.py."""
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return False
    return bool(spec and spec.origin and Path(spec.origin).resolve() == path)


def _make_importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
