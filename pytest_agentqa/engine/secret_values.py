"""Which values are secret before any trial has begun. Plain pytest runs load this, so it imports nothing heavy."""

import re
from collections.abc import Mapping
from urllib.parse import unquote, urlsplit

from pytest_agentqa.core.settings import Settings
from pytest_agentqa.engine.redaction import Redactor

_MODEL_KEY = re.compile(r"_API_KEY$|^AWS_(SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK)$|_AUTH_TOKEN$")
_SHORTEST_KEY = 12


def secrets_of(settings: Settings, environment: Mapping[str, str]) -> dict[str, str]:
    return {f"secret.{name}": environment[name] for name in settings.secrets if environment.get(name)}


def values_to_hide(settings: Settings, environment: Mapping[str, str]) -> dict[str, str]:
    named = (settings.model_key_env, settings.evaluator_key_env, settings.figure_key_env, settings.embedding_key_env)
    keys = {
        f"hidden.{name}": value
        for name in filter(None, (*named, *filter(_MODEL_KEY.search, environment)))
        # Local servers take dummy keys such as "unused", which are ordinary words.
        if len(value := environment.get(name, "")) >= _SHORTEST_KEY
    }
    return secrets_of(settings, environment) | keys | {"hidden.url.password": password_in(settings.url or "")}


def redactor_for(settings: Settings, environment: Mapping[str, str], *, sent: bool = True) -> Redactor:
    return Redactor(values_to_hide(settings, environment), sent=sent)


def password_in(url: str) -> str:
    return unquote(urlsplit(url).password or "")
