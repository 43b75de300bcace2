"""The bridge from pytest's thread to the engine, which runs on one background event loop."""

import asyncio
import os
import re
import secrets
import shlex
import time
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import pytest
from anyio.from_thread import start_blocking_portal

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.errors import NoApp, UsageError, exit_as_error
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import file_name
from pytest_agentqa.engine.context import RunContext
from pytest_agentqa.engine.recording_writer import TrialId
from pytest_agentqa.engine.redaction import Redactor
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.llm import RunModels
from pytest_agentqa.plugin import builtins
from pytest_agentqa.plugin.configuration import flags_of, read_environment, read_settings
from pytest_agentqa.plugin.privacy import privacy_of
from pytest_agentqa.project.server import Server
from pytest_agentqa.reports import out_folder

T = TypeVar("T")

_RUN_LIMITS = (
    "budget_usd",
    "budget_tokens",
    "requests_per_second",
    "requests_per_minute",
    "tokens_per_second",
    "tokens_per_minute",
)
CASE = pytest.StashKey[Case]()
"""On each item that is a trial."""
TRIAL = pytest.StashKey[Trial]()
"""On each item that has been given tools, from then until its last report."""
RUNS_ALONE = pytest.StashKey[bool]()
"""Set by a feature on an item that no other trial may run beside."""
IN_TICKET_RUN = pytest.StashKey[list[pytest.Item]]()
"""On each item of a ticket that one pilot is to prove together: all of them."""
SET_UP_BY = pytest.StashKey[pytest.Item]()
"""On such an item while a trial of it is prepared: the item whose fixtures are set up."""
VERIFIED_LATER = pytest.StashKey[bool]()
"""Set by a feature on an item that it verifies afterwards, so that the test needs no check of its own."""
SUBFOLDER = pytest.StashKey[str]()
PREPARE_TRIAL = pytest.StashKey[Callable[[Trial], None]]()
"""These two are on an item while it runs again unreported, as for a rehearsal."""
_ATTEMPT = pytest.StashKey[int]()
_RUNTIME = pytest.StashKey["Runtime"]()


def runtime_of(config: pytest.Config) -> "Runtime":
    if _RUNTIME not in config.stash:
        try:
            config.stash[_RUNTIME] = Runtime(config)
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None
        config.add_cleanup(config.stash[_RUNTIME].close)
    return config.stash[_RUNTIME]


def is_dataset_entry(case: Case) -> bool:
    """Entries need no app, so nothing is prepared for them."""
    return "entry" in case.data


def is_app_trial(item: pytest.Item) -> bool:
    return CASE in item.stash and not is_dataset_entry(item.stash[CASE])


def begin_attempt(item: pytest.Item) -> None:
    """A plugin such as pytest-rerunfailures may run an item again. That one also counts a dead worker's attempts."""
    if SUBFOLDER not in item.stash:
        item.stash[_ATTEMPT] = max(item.stash.get(_ATTEMPT, 0) + 1, getattr(item, "execution_count", 1))


def folder_of(item: pytest.Item) -> str:
    """Each attempt has its own, in the run's folder."""
    folder, attempt = f"trials/{file_name(item.nodeid)}", item.stash.get(_ATTEMPT, 1)
    if attempt > 1:
        folder += f"-attempt-{attempt}"
    return f"{folder}/{item.stash[SUBFOLDER]}" if SUBFOLDER in item.stash else folder


def _share_of(settings: Settings, workers: int, folder: Path) -> Settings:
    """Workers that may be on other machines have no folder in common, so each keeps to its part of every limit."""
    limits = {key: getattr(settings, key) for key in _RUN_LIMITS}
    shares: dict[str, Any] = {key: limit / workers for key, limit in limits.items() if limit is not None}
    if "budget_tokens" in shares:
        shares["budget_tokens"] = int(shares["budget_tokens"])
    return replace(settings, out=folder, **shares)


def _redactor_of_trial(item: pytest.Item) -> Redactor | None:
    trial = item.stash.get(TRIAL, None)
    return trial.bench.redactor if trial else None


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if TRIAL in item.stash and report.when == "teardown":
        vars(report)["agentqa_had_tools"] = True
        del item.stash[TRIAL]  # Its last use: pytest keeps items to the end, and would keep every page with them.
    return report


class Runtime:
    """What one pytest process has for all its trials: settings, models, the app, the run's folder, the loop."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.root = config.rootpath
        self.started = time.time()
        self.environment = read_environment(self.root)
        self.settings = read_settings(self.root, self.environment, flags_of(config), builtins.settings_tables(config))
        if self.settings.update:  # No model decides what is accepted.
            self.settings = replace(self.settings, mode="replay")
        self._privacy = privacy_of(config)
        self._privacy.hide(self.settings, self.environment)
        self._privacy.redactor_of_trial = _redactor_of_trial
        self.redactor = self._privacy.redactor
        self.worker: Mapping[str, Any] = getattr(config, "workerinput", {})
        self._stack = ExitStack()
        if self.worker.get("agentqa_apart"):
            self.settings = _share_of(
                self.settings, self.worker["workercount"], Path(self._stack.enter_context(TemporaryDirectory()))
            )
        elif self.settings.out:
            chosen = self.worker.get("agentqa_out") or out_folder.folder_for(self.settings.out)
            self.settings = replace(self.settings, out=Path(chosen))
        self._claimed = False
        self.run_id = self.worker.get("agentqa_run") or f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        self.out = self.settings.out or self.root / ".agentqa" / "runs" / self.run_id
        self.registry = builtins.Registry(config)
        self.models_folder: Path | None = None
        """Runs with the same one share their caps and a coding agent's mailbox. By default it is the run's own."""
        self.models = RunModels(self.settings, self.environment, lambda: self.models_folder or self.folder())
        self.context = RunContext(
            self.settings,
            self.root,
            self.environment,
            self.models,
            self.registry.toolsets,
            self.registry.evaluators,
            self.folder,
        )

    def folder(self) -> Path:
        """The run's folder, made on first use: private, and ignored by git."""
        if not (self._claimed and os.access(self.out, os.F_OK)):
            self.claim_folder()
        return self.out

    def claim_folder(self) -> None:
        """Call it again once every conftest.py has named its reports."""
        if self.settings.out:
            out_folder.claim(self.out, self.registry.reports())
        else:
            self.out.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.root / ".agentqa" / ".gitignore").write_text("*\n")
        self._claimed = True

    def start(self, work: Callable[[], Awaitable[T]]) -> Future[T]:
        # Not the portal's own way, which waits for the loop to answer each time.
        return asyncio.run_coroutine_threadsafe(self._awaited(work), self._loop)

    async def _awaited(self, work: Callable[[], Awaitable[T]]) -> T:
        with exit_as_error(), self._privacy.logs.held_back():
            return await work()

    def wait(self, work: Callable[[], Awaitable[T]]) -> T:
        future = self.start(work)
        try:
            return future.result()
        finally:
            future.cancel()  # Ctrl-C or a timeout must not leave the work running.

    def new_trial(self, item: pytest.Item, case: Case, url: str | None) -> Trial:
        """`url`: what the item's fixtures say of the app, if anything."""
        identity = TrialId(item.nodeid, self.rerun(item), case.path if CASE in item.stash else None, folder_of(item))
        trial = Trial(self.context, case, identity, partial(self.app_url, url))
        trial.bench.redactor.on_add = self._privacy.remember
        trial.bench.follows_a_failure |= item.stash.get(_ATTEMPT, 1) > 1
        if PREPARE_TRIAL in item.stash:
            item.stash[PREPARE_TRIAL](trial)
        return trial

    async def app_url(self, from_fixture: str | None = None) -> str:
        if self.settings.serve and (self.settings.url or not from_fixture):
            if "{smtp_port}" in self.settings.serve:
                from pytest_agentqa.project.mail_sink import sink_of

                self._server.smtp_port = (await sink_of(self.context.shared, self.settings)).port
            return await (await self.context.shared("server", self._server.lifetime)).url()
        if url := self.settings.url or from_fixture:
            return url
        raise NoApp(
            'There is no app to try. Pass --agent-qa-url, set "url" or "serve" under [tool.agentqa], '
            "or define an agentqa_url fixture."
        )

    @property
    def served(self) -> Server | None:
        """The app's server, if this run has asked for it."""
        return vars(self).get("_server")

    def close(self) -> None:
        self._stack.close()

    @cached_property
    def _server(self) -> Server:
        log = self.folder() / "-".join(filter(None, [self.worker.get("workerid"), "server.log"]))
        return Server(self.settings, self.root, self.environment, log, self.redactor.text)

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        portal = self._stack.enter_context(start_blocking_portal(name="agentqa"))
        closers: list[Callable[[], Coroutine[Any, Any, None]]] = [self.models.close, self.context.close]
        for close in closers:
            self._stack.callback(portal.call, close)
        return portal.call(asyncio.get_running_loop)

    def rerun(self, item: pytest.Item) -> str:
        """The command that runs this item alone."""
        name, here = item.nodeid.partition("::")[2], self.config.invocation_params.dir
        if item.path.exists():
            path = item.path.relative_to(here) if item.path.is_relative_to(here) else item.path
            return shlex.join(["pytest", "--agent-qa", f"{path}::{name}"])
        # What comes from no file comes from our flags.
        longest_word = max(re.findall(r"[\w.:/-]+", name), key=len)
        return shlex.join(["pytest", "--agent-qa", *self._flags_given(), "-k", longest_word])

    def _flags_given(self) -> Iterator[str]:
        given = flags_of(self.config)
        for field in builtins.settings_with_flags():
            flag, value = field.metadata["flag"], given[field.name]
            if value is True:
                yield flag
            elif isinstance(value, list):
                yield from (f"{flag}={member}" for member in value)
            elif value is not None and field.name not in ("out", "reproduce"):
                yield f"{flag}={value}"
