"""How a request reaches a model. A transport tries once; retries, metering and repair are done above it."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.result import Usage

Transient = Literal["busy", "timeout", "unreachable", "garbled"]
Dialect = Literal["chat_api", "max_tokens_name", "cache_points"]
"""The server wants the same request in other words: at the Responses API, with the limit's newer name, or unmarked."""
Avoidable = Literal["schema", "vision", "image", "thinking", "max_tokens", "rejected"] | Dialect
"""The request may work in a simpler form. `vision` is about the model, `image` about this request's images."""
Final = Literal["key", "quota", "unknown_model", "overflow", "thinking_budget", "tools", "other"]
FailureKind = Transient | Avoidable | Final


@dataclass(frozen=True)
class Request:
    messages: tuple[Json, ...]
    tools: tuple[Json, ...]
    schema: Json | None
    max_tokens: int
    refused: frozenset[Dialect] = frozenset()


@dataclass(frozen=True)
class Answer:
    message: Json
    """The assistant's message as it came, in OpenAI's shape."""
    usage: Usage
    cut_off: bool = False
    vectors: list[list[float]] = field(default_factory=list)
    """From an embedding model: one for each message."""
    waited: float = 0
    """Seconds that don't count against the trial."""
    by: str = ""
    """Who answered, where the model's name does not say."""


@dataclass(frozen=True)
class ModelFacts:
    """What is known of a model before it is called."""

    max_tokens: int
    most_tokens: int = 0
    """How long a reply may be at a second try, after `max_tokens` were too few."""
    prices: tuple[float, float] | None = None
    """Dollars for one token of input and one of output."""
    key_variable: str = ""
    unsupported: frozenset[FailureKind] = frozenset()
    append_only: bool = False
    """Whether a change to an earlier message would cost the model its thinking or its cache."""


class Failure(Exception):
    """One attempt got no answer. The message is the server's own words, with no key in them."""

    def __init__(self, kind: FailureKind, detail: str, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.kind = kind
        self.retry_after = retry_after


class Transport(Protocol):
    async def open(self) -> ModelFacts:
        """Called before each request, and slow only once. Raise HarnessError if the model can't be used."""

    async def send(self, request: Request) -> Answer:
        """Raise Failure when no answer comes."""

    async def close(self) -> None: ...
