"""The Workbench that one trial's toolsets get."""

import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from functools import lru_cache
from typing import TypeVar, cast
from urllib.parse import unquote, urlsplit

from pytest_agentqa.checks.places import Where
from pytest_agentqa.checks.timeline import Timeline
from pytest_agentqa.core.case import Case
from pytest_agentqa.core.errors import Blocked, HarnessError, UsageError
from pytest_agentqa.core.evals import NamedData
from pytest_agentqa.core.guards import Guards, origin_of
from pytest_agentqa.core.receipt import Actor, Artifact
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import printable
from pytest_agentqa.core.toolset import Toolset, ToolsetT
from pytest_agentqa.engine.host import Host
from pytest_agentqa.engine.ledger import Ledger
from pytest_agentqa.engine.redaction import Redactor
from pytest_agentqa.engine.variables import fill, fresh_variables, names_in

T = TypeVar("T")
_MODEL_KEY = re.compile(r"_API_KEY$|^AWS_(SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK)$|_AUTH_TOKEN$")
_SHORTEST_KEY = 12


def secrets_of(settings: Settings, environment: Mapping[str, str]) -> dict[str, str]:
    return {f"secret.{name}": environment[name] for name in settings.secrets if environment.get(name)}


def redactor_for(settings: Settings, environment: Mapping[str, str]) -> Redactor:
    named = (settings.model_key_env, settings.evaluator_key_env, settings.figure_key_env, settings.embedding_key_env)
    keys = {
        f"hidden.{name}": value
        for name in filter(None, (*named, *_model_keys(tuple(environment))))
        # Local servers take dummy keys such as "unused", which are ordinary words.
        if len(value := environment.get(name, "")) >= _SHORTEST_KEY
    }
    return Redactor(
        secrets_of(settings, environment) | keys | {"hidden.url.password": _password_in(settings.url or "")}
    )


@lru_cache(maxsize=4)
def _model_keys(variables: tuple[str, ...]) -> list[str]:
    return list(filter(_MODEL_KEY.search, variables))


def _password_in(url: str) -> str:
    return unquote(urlsplit(url).password or "")


class Bench:
    def __init__(self, host: Host, case: Case, ledger: Ledger, find_app: Callable[[], Awaitable[str]]) -> None:
        self.case = case
        self.settings = host.settings
        self.root = host.root
        self.environment = host.environment
        self.guards = Guards(host.settings)
        self.variables = fresh_variables()
        self.outputs: list[NamedData] = []
        self.actor: Actor = "test"
        self.optional = False
        self.where: list[Where] = []
        self.timeline = Timeline()
        self.live = False
        self.redactor = redactor_for(host.settings, host.environment)
        self.toolsets: dict[str, Toolset] = {}
        self._host = host
        self._ledger = ledger
        self._find_app = find_app

    async def app_url(self) -> str:
        if not self.guards.app_url:
            self.guards.app_url = await self._find_app()
            self.hide("url.password", _password_in(self.guards.app_url))
            self.variables["url"] = origin_of(self.guards.app_url)
        return self.guards.app_url

    async def shared(self, key: object, start: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        return await self._host.shared(key, start)

    def toolset(self, kind: type[ToolsetT]) -> ToolsetT:
        if kind.name not in self.toolsets:
            self.toolsets[kind.name] = kind(self)
        return cast(ToolsetT, self.toolsets[kind.name])

    def asked(self) -> str:
        written = "\n".join([*self.case.scenario.tasks, *(criterion.text for criterion in self.case.criteria)])
        return "\n".join([fill(written, self.variables), *self.variables.values()])

    def keep(self, name: str, content: bytes | str) -> Artifact:
        return self._ledger.keep(
            self.redact(name), self.redact(content).encode() if isinstance(content, str) else content
        )

    def fill(self, text: str, *, quoted: bool = False) -> str:
        """Secrets go in here, at the last moment."""
        if "{{" not in text:
            return text
        secrets = secrets_of(self.settings, self.environment)
        for name in names_in(text):
            if name.startswith("secrets.") and name.replace("secrets.", "secret.") in secrets:
                raise UsageError(f"Write {{{{{name.replace('secrets.', 'secret.')}}}}}, with no s.")
            if name.startswith("secret.") and name not in secrets:
                variable = name.removeprefix("secret.")
                if variable in self.settings.secrets:
                    raise HarnessError(f"The secret {variable} has no value. Set it in the environment or in .env.")
                raise Blocked(f'{variable} is not a secret that steps may use. To allow it, add it to "secrets".')
        return fill(text, self.variables | secrets, quoted=quoted)

    def redact(self, text: str) -> str:
        return self.redactor.text(text)

    def clean(self, text: str) -> str:
        """Fit to be kept and shown."""
        return printable(self.redactor.text(text))

    def hide(self, name: str, value: str) -> None:
        self.redactor.add(f"hidden.{name}", value)
