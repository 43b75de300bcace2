"""Which model a role talks to, and where, as the settings say."""

import re
from dataclasses import dataclass, replace

from pytest_agentqa.core.model import Role
from pytest_agentqa.core.settings import Settings

_BARE_NAMES = {"openai": r"gpt-|chatgpt-|o\d", "anthropic": r"claude-"}


@dataclass(frozen=True)
class Endpoint:
    role: Role
    name: str
    base_url: str | None
    key_env: str | None
    reasoning: str | None
    timeout: float
    max_tokens: int | None = None

    def setting(self, suffix: str) -> str:
        """The name of this role's own setting, for messages."""
        return f"model_{suffix}" if self.role == "pilot" else f"{_owner(self.role, suffix)}_{suffix}"


def _owner(role: Role, suffix: str) -> str:
    return "evaluator" if suffix in ("timeout", "reasoning") else role


def endpoint_for(role: Role, settings: Settings, name: str | None = None) -> Endpoint | None:
    """`name`: another model in the role's place."""
    endpoint = _endpoint(role, settings, name)
    return replace(endpoint, max_tokens=settings.max_output_tokens) if endpoint else None


def _endpoint(role: Role, settings: Settings, name: str | None) -> Endpoint | None:
    if name:
        usual = endpoint_for(role, settings)
        if usual and _provider(usual.name) == _provider(name):
            return usual if usual.name == name else replace(usual, name=name, reasoning=None)
        return Endpoint(role, name, None, None, None, settings.evaluator_timeout)
    if role == "evaluator":
        return _evaluator(settings)
    if role == "figure":
        return _figure(settings)
    if role == "embedding":
        name, base_url, key_env = settings.embedding_model, settings.embedding_base_url, settings.embedding_key_env
        return Endpoint(role, name, base_url, key_env, None, settings.evaluator_timeout) if name else None
    if not settings.model:
        return None
    base_url, key_env = settings.model_base_url, settings.model_key_env
    return Endpoint(role, settings.model, base_url, key_env, settings.model_reasoning, settings.model_timeout)


def _evaluator(settings: Settings) -> Endpoint | None:
    name = settings.evaluator_model or settings.model
    if not name:
        return None
    base_url, key_env, reasoning = settings.evaluator_base_url, settings.evaluator_key_env, settings.evaluator_reasoning
    follows = not settings.evaluator_model
    # The pilot's key is not sent to another model's own server.
    if follows or (not base_url and _provider(name) == _provider(settings.model or "")):
        base_url, key_env = base_url or settings.model_base_url, key_env or settings.model_key_env
    if follows:
        reasoning = reasoning or settings.model_reasoning
    return Endpoint("evaluator", name, base_url, key_env, reasoning, settings.evaluator_timeout)


def _figure(settings: Settings) -> Endpoint | None:
    usual = endpoint_for("evaluator", settings, settings.figure_model)
    if usual is None:
        return None
    if settings.figure_base_url:
        return replace(usual, role="figure", base_url=settings.figure_base_url, key_env=settings.figure_key_env)
    return replace(usual, role="figure", key_env=settings.figure_key_env or usual.key_env)


def _provider(name: str) -> str:
    known = (provider for provider, pattern in _BARE_NAMES.items() if re.match(pattern, name))
    return next(known, name.partition("/")[0].removesuffix("_chat"))
