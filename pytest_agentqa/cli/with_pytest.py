"""pytest as a command's helper, in this process, so that the project's fixtures and hooks apply."""

import io
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import click
import pytest

from pytest_agentqa.core.case import Case
from pytest_agentqa.plugin.runtime import CASE, Runtime, runtime_of

T = TypeVar("T")


class PytestExit(NamedTuple):
    status: int
    output: str


@dataclass(eq=False)
class _Collector:
    """A plugin that notes the trials that are collected."""

    selected: dict[str, Case] = field(default_factory=dict)
    found: dict[str, Case] = field(default_factory=dict)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if CASE in item.stash:
            self.found[item.nodeid] = item.stash[CASE]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.selected = {item.nodeid: item.stash[CASE] for item in session.items if CASE in item.stash}


@dataclass(eq=False)
class _RuntimeUser(Generic[T]):
    """A plugin that calls `work` with the runtime once collection is over."""

    work: Callable[[Runtime], T]
    outcome: Future[T] = field(default_factory=Future)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        try:
            self.outcome.set_result(self.work(runtime_of(session.config)))
        except Exception as error:
            self.outcome.set_exception(error)


@dataclass(eq=False)
class _NoWorkers:
    may_reset: bool

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, object, object]:
        """Workers would not have the command's plugin, and would run the whole suite."""
        vars(config.option).update(numprocesses=0, dist="no", distload=False, tx=[], xmlpath=None, htmlpath=None)
        if not self.may_reset:
            config.option.agentqa_fresh_db = False
        return (yield)


def collect(arguments: Sequence[str], *, deselected_too: bool = False) -> dict[str, Case]:
    """The trials that `pytest --agent-qa` would run, by item id. Exits with pytest's own words if it can't collect."""
    collector = _Collector()
    _exit_unless_collected(_pytest(["--collect-only", *arguments], collector))
    return collector.found if deselected_too else collector.selected


def with_runtime(work: Callable[[Runtime], T], arguments: Sequence[str]) -> T:
    """Calls `work` with the project's settings, models and evaluators, those of its conftest.py files too."""
    user = _RuntimeUser(work)
    with run_aside(user, ["--collect-only", *arguments]) as (ended, _):
        if not user.outcome.done():
            _exit_unless_collected(ended)
    return user.outcome.result()


@contextmanager
def run_aside(
    plugin: object, arguments: Sequence[str], *, may_reset: bool = False
) -> Iterator[tuple[PytestExit, Path]]:
    """A run, and its folder, of which nothing is left: no report, no entry among the runs, no "last failed".

    The project's own options hold, but for its selection and its workers. `may_reset`: so does "fresh_db".
    """
    with tempfile.TemporaryDirectory() as folder:
        ended = run_unlisted(
            plugin, [f"--agent-qa-out={folder}", *arguments], Path(folder, "cache"), may_reset=may_reset
        )
        yield ended, Path(folder)


def run_unlisted(plugin: object, arguments: Sequence[str], cache: Path, *, may_reset: bool = True) -> PytestExit:
    """A run that makes no entry among the runs, and leaves pytest's own cache alone."""
    unlisted = ["-o", f"cache_dir={cache}", "-p", "no:agentqa.record_keeper"]
    unfiltered = ["-k", "", "-m", "", "--maxfail=0"]
    return _pytest([*unlisted, *unfiltered, *arguments], plugin, _NoWorkers(may_reset))


def _pytest(arguments: Sequence[str], *plugins: object) -> PytestExit:
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(output):
        status = pytest.main(["--agent-qa", "-qq", "--assert=plain", *arguments], plugins=plugins)
    return PytestExit(status, output.getvalue().strip())


def _exit_unless_collected(ended: PytestExit) -> None:
    if ended.status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        click.echo(ended.output, err=True)
        raise SystemExit(ended.status)
