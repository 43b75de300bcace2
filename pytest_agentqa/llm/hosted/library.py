"""Loads litellm into the user's process with no fetches, no .env, no output, and nothing left behind.

All that we use of litellm beyond its documented API is here. A release that moves any of it must not stop a call.
"""

import asyncio
import copy
import functools
import importlib
import inspect
import logging
import os
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from pytest_agentqa.core.data import Json

_OFFLINE = {
    "LITELLM_MODE": "PRODUCTION",  # Else it loads a .env into os.environ.
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}
# litellm builds its pydantic types lazily, so these come during calls too.
_NOISE = re.compile(r".*(`ReadOnly` qualifier|protected namespace|on the instance is deprecated|serializer warnings)")
_IGNORE_NOISE = ("ignore", _NOISE, Warning, None, 0)
_MOVED = (ImportError, AttributeError)
_importing = threading.Lock()
_our_call: ContextVar[bool] = ContextVar("agentqa_litellm_call", default=False)
_unused_flag: ContextVar[bool] = ContextVar("agentqa_unused", default=False)


def load() -> Any:
    """Takes seconds the first time, so call it in a thread."""
    with _importing:
        return _load()


@contextmanager
def quietly() -> Iterator[None]:
    """Mute litellm's log and callbacks for our calls alone: the app under test may use it too."""
    try:
        from litellm._internal_context import is_internal_call as flag

        is_internal_call = flag
    except ImportError:
        is_internal_call = _unused_flag
    ours, internal = _our_call.set(True), is_internal_call.set(True)
    filters: Any = warnings.filters
    filters.insert(0, _IGNORE_NOISE)
    try:
        yield
    finally:
        with suppress(ValueError):
            filters.remove(_IGNORE_NOISE)
        _our_call.reset(ours)
        is_internal_call.reset(internal)


def cost_of(response: Any) -> float:
    """In dollars, with the cache's prices and the provider's own figure. 0 if it is unknown."""
    return float(getattr(response, "_hidden_params", {}).get("response_cost") or 0)


def thinking_budget(provider: str, model: str, options: Json) -> int:
    """The tokens that the reasoning level stands for, where a provider takes a number."""
    with suppress(*_MOVED, ValueError, _load().BadRequestError):
        return int((_mapped_reasoning(provider, model, options).get("thinking") or {}).get("budget_tokens") or 0)
    return 0


def anthropic_output_config(model: str, options: Json, schema: Json) -> Json | None:
    """Given a response_format, litellm sends output_format, which Anthropic's reference no longer lists."""
    with suppress(*_MOVED):
        accepted = _load().AnthropicConfig().native_output_format_schema(copy.deepcopy(schema))
        # Ours replaces litellm's, which holds the reasoning level.
        effort = _mapped_reasoning("anthropic", model, options).get("output_config", {})
        return {**effort, "format": {"type": "json_schema", "schema": accepted}}
    return None


def _mapped_reasoning(provider: str, model: str, options: Json) -> Json:
    if "reasoning_effort" not in options:
        return {}
    mapped: Json = _load().get_optional_params(
        model=model, custom_llm_provider=provider, reasoning_effort=options["reasoning_effort"], drop_params=True
    )
    return mapped


class Clients:
    """The HTTP clients that litellm made on this loop. Its own clean-up would close the app's too."""

    def __init__(self) -> None:
        self._seen: set[Any] = set()

    def note(self) -> None:
        """litellm drops a client from its cache after an hour, and may never close it."""
        self._seen.update(self._cached().values())

    async def close(self) -> None:
        self.note()
        for key in self._cached():
            _load().in_memory_llm_clients_cache.cache_dict.pop(key)
        while self._seen:
            if inspect.isawaitable(closing := self._seen.pop().close()):
                await closing
        await asyncio.sleep(0)  # A dropped client's finalizer starts one last task.

    def _cached(self) -> dict[str, Any]:
        with suppress(*_MOVED):
            cache = _load().in_memory_llm_clients_cache
            this_loop = cache.update_cache_key_with_event_loop("")
            return {key: client for key, client in cache.cache_dict.copy().items() if key.endswith(this_loop)}
        return {}


@functools.cache
def _load() -> Any:
    logging.getLogger("LiteLLM").addFilter(lambda _: not _our_call.get())
    with _offline(), _warning_filters_kept():
        litellm: Any = importlib.import_module("litellm")
        litellm.suppress_debug_info = True
        with suppress(*_MOVED):
            # Else the first call to Anthropic would fetch this table, after the variables are gone.
            importlib.import_module("litellm.anthropic_beta_headers_manager")._load_beta_headers_config()
        with suppress(*_MOVED):
            # Else a call would import this, and leave TIKTOKEN_CACHE_DIR pointing at litellm's own tokenizers.
            importlib.import_module("litellm.litellm_core_utils.default_encoding")
            # With that variable undone, this one would be fetched.
            importlib.import_module("tiktoken").get_encoding("o200k_base")
    return litellm


@contextmanager
def _offline() -> Iterator[None]:
    before = {name: os.environ.get(name) for name in (*_OFFLINE, "TIKTOKEN_CACHE_DIR")}
    os.environ.update(_OFFLINE)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _warning_filters_kept() -> Iterator[None]:
    """Not catch_warnings, which swaps the list and so would race with pytest's own on the main thread."""
    filters: Any = warnings.filters
    before = list(filters)
    warnings.simplefilter("ignore")
    try:
        yield
    finally:
        filters[:] = before
