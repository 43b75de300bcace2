"""The models of one run, by role. What calls them is imported on first use, which a replay never comes to."""

from __future__ import annotations

import asyncio
import importlib
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.model import Embeddings, Model, Role
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.llm.endpoint import Endpoint, endpoint_for

if TYPE_CHECKING:
    from pytest_agentqa.llm.client import Client
    from pytest_agentqa.llm.meter import Meter
    from pytest_agentqa.llm.transport import Transport

_LOCAL_PREFIX = "sentence-transformers/"


class RunModels:
    """Use and close it on one event loop. Processes with the same `state_folder` share caps and limits."""

    def __init__(self, settings: Settings, environment: Mapping[str, str], state_folder: Callable[[], Path]) -> None:
        self._settings = settings
        self._environment = environment
        self._state_folder = state_folder
        self._clients: dict[Endpoint, Client] = {}
        self._local: dict[str, LocalEmbedder] = {}

    def has(self, role: Role) -> bool:
        allowed = self._settings.mode != "replay" and not self._settings.dry_run
        return allowed and endpoint_for(role, self._settings) is not None

    def get(self, role: Role, name: str | None = None) -> Model:
        return self._client(self._endpoint(role, name))

    def identity(self, role: Role, name: str | None = None) -> str:
        endpoint = endpoint_for(role, self._settings, name)
        return " ".join(filter(None, [endpoint.name, endpoint.base_url, endpoint.reasoning])) if endpoint else ""

    async def embed(self, texts: Sequence[str], name: str | None = None) -> Embeddings:
        endpoint = self._endpoint("embedding", name)
        if endpoint.name.startswith(_LOCAL_PREFIX):
            return await self._local.setdefault(endpoint.name, LocalEmbedder(endpoint.name)).embed(texts)
        return await self._client(endpoint).embed(texts)

    async def prepare(self) -> None:
        """Do the pilot's slow import ahead of its first request, which reports whatever is wrong."""
        if self.has("pilot") and self._settings.model != "agent":
            from pytest_agentqa.llm.hosted import library

            await asyncio.to_thread(library.load)

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()

    def _endpoint(self, role: Role, name: str | None) -> Endpoint:
        if self._settings.mode == "replay":
            raise HarnessError(f"The {role} needs a model, and replay mode uses none. Run with --agent-qa-mode=auto.")
        if self._settings.dry_run:
            raise HarnessError(f"The {role} needs a model, and a dry run calls none.")
        endpoint = endpoint_for(role, self._settings, name)
        if role == "embedding" and (endpoint is None or endpoint.name == "agent"):
            raise HarnessError(
                'No embedding model is set. Set "embedding_model" to one such as openai/text-embedding-3-small, '
                "or to sentence-transformers/all-MiniLM-L6-v2, which runs on this computer."
            )
        if endpoint is None:
            raise HarnessError(
                f"No model is set for the {role}. Name one, such as anthropic/claude-sonnet-4-6, with "
                '--agent-qa-model, AGENTQA_MODEL, or "model" under [tool.agentqa] in pyproject.toml. '
                "With no API key, `agent` lets your coding agent answer."
            )
        return endpoint

    @cached_property
    def _meter(self) -> Meter:
        from pytest_agentqa.llm.meter import Meter

        return Meter(self._settings, self._state_folder)

    def _client(self, endpoint: Endpoint) -> Client:
        from pytest_agentqa.llm.client import Client

        if endpoint not in self._clients:
            self._clients[endpoint] = Client(endpoint, self._transport(endpoint), self._meter)
        return self._clients[endpoint]

    def _transport(self, endpoint: Endpoint) -> Transport:
        if endpoint.name == "agent":
            from pytest_agentqa.llm.agent import AgentTransport

            return AgentTransport(endpoint.role, self._settings.agent_timeout, self._state_folder)
        from pytest_agentqa.llm.hosted import LiteLLMTransport

        return LiteLLMTransport(endpoint, self._environment)


class LocalEmbedder:
    """Embeddings on this computer, with sentence-transformers."""

    def __init__(self, name: str) -> None:
        rest = name.removeprefix(_LOCAL_PREFIX)
        self._source = rest if "/" in rest or Path(rest).is_dir() else name
        self._model: Any = None
        self._one_at_a_time = asyncio.Lock()

    async def embed(self, texts: Sequence[str]) -> Embeddings:
        async with self._one_at_a_time:
            return Embeddings(vectors=await asyncio.to_thread(self._encode, list(texts)))

    def _encode(self, texts: list[str]) -> Any:
        try:
            library = importlib.import_module("sentence_transformers")
            self._model = self._model or library.SentenceTransformer(self._source)
        except ImportError:
            raise HarnessError(f'{self._source} needs: pip install "pytest-agentqa[embeddings]"') from None
        except (OSError, ValueError) as error:
            raise HarnessError(f"The embedding model {self._source} can't be loaded: {error}") from None
        # The library cuts a longer text without a word, and two that differ only later would be the same.
        window = self._model.max_seq_length
        if any(len(tokens) > window for tokens in self._model.tokenizer(texts, verbose=False)["input_ids"]):
            raise HarnessError(f"A text is longer than the {window} tokens that {self._source} reads. Choose another.")
        return self._model.encode(texts, show_progress_bar=False).tolist()
