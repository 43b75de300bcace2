"""What a process shares among its trials, and what one trial lends to its toolsets."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar, cast
from urllib.parse import unquote, urlsplit

from pytest_agentqa.checks.places import Where
from pytest_agentqa.checks.timeline import Timeline
from pytest_agentqa.core import one_time_codes
from pytest_agentqa.core.case import Case
from pytest_agentqa.core.context_options import ContextOptions, ContextSettings, passwords_in, zone_named
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import Blocked, HarnessError, ToolError, UsageError
from pytest_agentqa.core.extensions import Evaluator
from pytest_agentqa.core.guards import Guards, origin_of
from pytest_agentqa.core.model import CutOff, Embeddings, Model, Models, Reply, Role
from pytest_agentqa.core.placeholders import NOW, PLACEHOLDER, days_in, fill, fresh_variables, names_in
from pytest_agentqa.core.receipt import Actor, Artifact
from pytest_agentqa.core.result import Usage
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import printable
from pytest_agentqa.core.toolset import Toolset, ToolsetT
from pytest_agentqa.engine.ledger import Ledger
from pytest_agentqa.engine.redaction import Redactor, is_plain_address, password_in, redactor_for, secrets_of
from pytest_agentqa.engine.spellings import texts_in

T = TypeVar("T")
_HOLDS_A_SECRET = b"This file holds a secret that can't be taken out of it, so it was not kept.\n"


@dataclass
class RunContext:
    """What all the trials of one process share."""

    settings: Settings
    root: Path
    environment: Mapping[str, str]
    models: Models
    toolsets: Callable[[], Mapping[str, type[Toolset]]]
    evaluators: Callable[[], Mapping[str, Evaluator]]
    run_folder: Callable[[], Path]
    """Made on first use."""
    _resources: dict[object, asyncio.Future[Any]] = field(default_factory=dict)
    _holders: list[asyncio.Task[None]] = field(default_factory=list)

    async def shared(self, key: object, start: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        """A failure to start is kept too, so that later trials don't each wait for it again."""
        if key not in self._resources:
            self._resources[key] = asyncio.get_running_loop().create_future()
            self._holders.append(asyncio.create_task(_hold(start, self._resources[key])))
        resource: T = await asyncio.shield(self._resources[key])
        return resource

    async def close(self) -> None:
        for holder in self._holders:
            holder.cancel()
        await asyncio.gather(*self._holders, return_exceptions=True)


async def _hold(start: Callable[[], AbstractAsyncContextManager[T]], ready: asyncio.Future[T]) -> None:
    """Enters and leaves in one task, which anyio's cancel scopes require."""
    try:
        async with start() as resource:
            ready.set_result(resource)
            await asyncio.Future()
    except Exception as error:
        if not ready.done():
            ready.set_exception(error)
            ready.exception()  # Counts as retrieved, should its only waiter have left.
    finally:
        ready.cancel()


class TrialResources:
    """The TrialContext that one trial's toolsets get."""

    def __init__(self, run: RunContext, case: Case, ledger: Ledger, find_app: Callable[[], Awaitable[str]]) -> None:
        self.case = case
        self.settings = run.settings
        self.root = run.root
        self.environment = run.environment
        self.guards = Guards(run.settings)
        self.variables = fresh_variables()
        self.numbers: set[str] = set()
        self.days_named = {0}
        self.remarks: list[str] = []
        self.outputs: list[tuple[str, Any]] = []
        self.actor: Actor = "test"
        self.optional = False
        self.where: list[Where] = []
        self.facts: dict[str, dict[str, str]] = {}
        self.timeline = Timeline()
        self.live = False
        self.follows_a_failure = run.settings.reproduce is not None
        # A script may run the project's code, which can read the secrets for itself.
        self.redactor = redactor_for(run.settings, run.environment, sent=case.script is not None)
        self.toolsets: dict[str, Toolset] = {}
        self._run = run
        self._ledger = ledger
        self._find_app = find_app
        self.context_options: Json = {}
        self.set_context_options({})

    def set_context_options(self, from_fixture: Json) -> None:
        """The scenario's beat the fixture's, which beat those of the settings."""
        own = self.case.scenario.context or ContextOptions()
        self.context_options = self.settings.get(ContextSettings).context.given() | from_fixture | own.given()
        self.variables[NOW] = datetime.now(zone_named(self.context_options.get("timezone_id"))).isoformat()
        for name, password in passwords_in(self.context_options).items():
            self.hide(name, password)

    async def app_url(self) -> str:
        if not self.guards.app_url:
            url = await self._find_app()
            self.hide("url.password", password_in(url))
            # A page at an address with a login in it may not call fetch().
            login, at, _ = urlsplit(url).netloc.rpartition("@")
            self.guards.app_url = url.replace(login + at, "", 1)
            if login:
                credentials = {"username": unquote(login.partition(":")[0]), "password": password_in(url)}
                self.context_options.setdefault("http_credentials", credentials)
            self.variables["url"] = origin_of(self.guards.app_url)
        return self.guards.app_url

    async def shared(self, key: object, start: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        return await self._run.shared(key, start)

    def toolset(self, kind: type[ToolsetT]) -> ToolsetT:
        if kind.name not in self.toolsets:
            self.toolsets[kind.name] = kind(self)
        return cast(ToolsetT, self.toolsets[kind.name])

    def asked(self) -> str:
        written = "\n".join([*self.case.scenario.tasks, *(criterion.text for criterion in self.case.criteria)])
        lists = {name for name, captured in self.timeline.captures.items() if isinstance(captured.taken, list)}
        own = [value for name, value in self.variables.items() if name not in lists]
        return "\n".join([fill(written, self.variables), *own])

    def keep(self, name: str, content: bytes | str) -> Artifact:
        if isinstance(content, str):
            content = self.redact(content).encode()
        elif name.startswith("download-") and any(self.redact(text) != text for text in texts_in(content)):
            name, content = f"{name}.txt", _HOLDS_A_SECRET
        return self._ledger.keep(self.redact(name), content)

    def fill(self, text: str, *, quoted: bool = False) -> str:
        """Secrets go in here, at the last moment."""
        if self.actor in ("test", "setup"):
            self.redactor.note_sent(text)
        if "{{" not in text:
            return text
        self.days_named |= days_in(text)
        secrets = secrets_of(self.settings, self.environment)
        for name in names_in(text):
            if name.startswith("secrets.") and name.replace("secrets.", "secret.") in secrets:
                raise UsageError(f"Write {{{{{name.replace('secrets.', 'secret.')}}}}}, with no s.")
            if name.startswith("secret.") and name not in secrets:
                variable = name.removeprefix("secret.")
                if variable in self.settings.secrets:
                    raise HarnessError(f"The secret {variable} has no value. Set it in the environment or in .env.")
                raise Blocked(f'{variable} is not a secret that steps may use. To allow it, add it to "secrets".')
        for found in PLACEHOLDER.finditer(text):
            self.redactor.note_sent(secrets.get(found[1], ""), after=text[: found.start()])
        codes = {name: self._one_time_code(name) for name in names_in(text) if name.startswith(one_time_codes.PREFIX)}
        return fill(text, self.variables | secrets | codes, quoted=quoted)

    def _one_time_code(self, placeholder: str) -> str:
        """Its key is a secret, or was captured from the page that sets it up."""
        name = placeholder.removeprefix(one_time_codes.PREFIX)
        key = self.variables.get(name) or self.fill(f"{{{{secret.{name}}}}}")
        try:
            return one_time_codes.code_for(key, time.time())
        except ValueError:
            raise ToolError(
                f"{name} is no key for one-time codes. Give it in base32, or as an otpauth:// address."
            ) from None

    def redact(self, text: str) -> str:
        return self.redactor.text(text)

    def redact_arguments(self, arguments: Json, durable: Json, by: Actor) -> Json:
        """A model or a recording doesn't know a secret, so a word that it writes is one only in a password's field."""
        field = str(durable.get("target") or arguments.get("target") or "")
        redacted: Json = self.redactor.deep(arguments, field, can_echo=by in ("test", "setup"))
        return redacted

    def clean(self, text: str) -> str:
        """Fit to be kept and shown."""
        return printable(self.redactor.text(text))

    def hide(self, name: str, value: str) -> None:
        # A cookie may only say which page to return to. Hiding that would spoil each step that names the page.
        if not (name.startswith("cookie.") and is_plain_address(value)):
            self.redactor.add(f"hidden.{name}", value)


class TrialModels:
    """The run's models as one trial uses them: counted, and with secrets removed from all that is sent."""

    def __init__(self, models: Models, redactor: Redactor) -> None:
        self.usage = Usage()
        self.names: dict[str, str] = {}
        self.redactor = redactor
        self._models = models

    def has(self, role: Role) -> bool:
        return self._models.has(role)

    def get(self, role: Role, name: str | None = None) -> Model:
        model = self._models.get(role, name)
        return _Metered(model.name, role, model, self)

    def identity(self, role: Role, name: str | None = None) -> str:
        return self._models.identity(role, name)

    async def embed(self, texts: Sequence[str], name: str | None = None) -> Embeddings:
        embeddings = await self._models.embed([self.redactor.text(text) for text in texts], name)
        self.usage += embeddings.usage
        return embeddings


@dataclass
class _Metered:
    name: str
    role: Role
    model: Model
    models: TrialModels

    async def complete(self, messages: Sequence[Json], tools: Sequence[Json] = (), schema: Json | None = None) -> Reply:
        try:
            reply = await self.model.complete([self._redacted(message) for message in messages], tools, schema)
        except CutOff as error:
            self.models.usage += error.usage
            raise
        self.models.usage += reply.usage
        self.models.names[self.role] = f"{self.name} ({reply.by})" if reply.by else self.name
        return reply

    def _redacted(self, message: Json) -> Json:
        """Images, and the model's own signed messages, go as they are."""
        content, redact = message.get("content"), self.models.redactor.text
        if message["role"] == "assistant" or not content:
            return message
        if isinstance(content, str):
            return message | {"content": redact(content)}
        return message | {
            "content": [part | {"text": redact(part["text"])} if "text" in part else part for part in content]
        }
