"""A language model, as the rest of the product sees it. Messages and tools have OpenAI's chat shape."""

import base64
from collections.abc import Sequence
from typing import Literal, Protocol

from pydantic import Field

from pytest_agentqa.core.data import Data, Json
from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.result import Usage

Role = Literal["pilot", "evaluator", "figure", "embedding"]
OUTDATED = "outdated"
"""A key on a part of a message's content: the part is no longer true, and need not be sent.

On a tool's whole result, neither that nor its call need be.
"""


class ToolCall(Data):
    id: str
    name: str
    arguments: Json
    problem: str = ""
    """Why the arguments could not be read, if so."""


class Reply(Data):
    text: str = ""
    """Without think tags. Where a schema was asked for, without fences or prose around the JSON."""
    calls: tuple[ToolCall, ...] = ()
    message: Json
    """The assistant's message, whole, to append to the conversation."""
    usage: Usage = Field(default_factory=Usage)
    waited: float = 0
    """Seconds spent in queues and limits, which don't count against a trial's time."""
    by: str = ""
    """Who answered, where the model's name does not say."""


class CutOff(HarnessError):
    """A model reached its output limit before it had answered. What it used is billed all the same."""

    def __init__(self, message: str, usage: Usage) -> None:
        super().__init__(message)
        self.usage = usage


class Embeddings(Data):
    vectors: list[list[float]]
    usage: Usage = Field(default_factory=Usage)


class Model(Protocol):
    name: str

    async def complete(self, messages: Sequence[Json], tools: Sequence[Json] = (), schema: Json | None = None) -> Reply:
        """Raise HarnessError, saying what to do, when no reply can be had."""


class Models(Protocol):
    def has(self, role: Role) -> bool:
        """Whether a model is set and the mode allows it. Imports nothing."""

    def get(self, role: Role, name: str | None = None) -> Model:
        """Raise HarnessError, saying how to set one, when there is none. `name` replaces the role's model."""

    def identity(self, role: Role, name: str | None = None) -> str:
        """All of its settings that bear on an answer, whatever the mode. Empty when no model is set."""

    async def embed(self, texts: Sequence[str], name: str | None = None) -> Embeddings:
        """One vector for each text. Raise HarnessError when there can be none."""


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def image_part(content: bytes, media_type: str) -> Json:
    return {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{base64.b64encode(content).decode()}"}}
