"""What to do where a server lacks something: simplify the request, and estimate its tokens."""

import json
from collections.abc import Collection
from dataclasses import replace
from typing import get_args

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.model import text_part
from pytest_agentqa.core.result import Usage
from pytest_agentqa.llm.history import images_in
from pytest_agentqa.llm.transport import Dialect, FailureKind, Request

IMAGE_NOTE = "[An image belongs here, but it could not be shown: the model's server refused it. Do not guess at it.]"
SCHEMA_NOTE = "Answer with nothing but JSON that fits this JSON Schema:"
SMALL_MAX_TOKENS = 2048
_THOUGHTS = ("thinking_blocks", "reasoning_content", "provider_specific_fields")
BYTES_PER_TOKEN = 3  # On the safe side: prose has about four.
IMAGE_TOKENS = 1600


def feature_to_drop(kind: FailureKind, sent: Request) -> FailureKind | None:
    """What to leave out next, if anything. A server that gives no reason gets one guess after another."""
    features: tuple[FailureKind, ...] = ("schema", "image") if kind == "rejected" else (kind,)
    return next((feature for feature in features if simplify(sent, {feature}) != sent), None)


def simplify(request: Request, unsupported: Collection[FailureKind]) -> Request:
    if "vision" in unsupported or "image" in unsupported:
        request = replace(request, messages=tuple(map(_without_images, request.messages)))
    if "thinking" in unsupported:
        request = replace(request, messages=tuple(map(_without_thinking, request.messages)))
    if "max_tokens" in unsupported:
        request = replace(request, max_tokens=min(request.max_tokens, SMALL_MAX_TOKENS))
    if "schema" in unsupported and request.schema is not None:
        note = f"{SCHEMA_NOTE}\n{json.dumps(request.schema)}"
        request = replace(request, messages=_with_note(request.messages, note), schema=None)
    return replace(request, refused=request.refused | {kind for kind in get_args(Dialect) if kind in unsupported})


def _without_images(message: Json) -> Json:
    if not images_in(message):
        return message
    # One string, since a server with no vision may take no list of parts either.
    texts = (IMAGE_NOTE if part["type"] == "image_url" else part.get("text", "") for part in message["content"])
    return {**message, "content": "\n".join(texts)}


def _without_thinking(message: Json) -> Json:
    """Some servers take none back. Newer Claude models refuse theirs once a message before it has changed."""
    return {key: value for key, value in message.items() if key not in _THOUGHTS}


def _with_note(messages: tuple[Json, ...], note: str) -> tuple[Json, ...]:
    """The note joins the user's first message, so that roles alternate and a second request has the same start."""
    at = next(at for at, message in enumerate(messages) if message["role"] == "user")
    content = messages[at]["content"]
    joined = f"{content}\n\n{note}" if isinstance(content, str) else [*content, text_part(note)]
    return (*messages[:at], {**messages[at], "content": joined}, *messages[at + 1 :])


def estimate_tokens(request: Request) -> int:
    images = sum(len(images_in(message)) for message in request.messages)
    return _tokens([simplify(request, {"vision"}).messages, request.tools, request.schema]) + images * IMAGE_TOKENS


def estimate_usage(request: Request, message: Json, prices: tuple[float, float] | None) -> Usage:
    """For a server that reports none, since the caps must still hold."""
    sent, received = estimate_tokens(request), _tokens(message)
    cost = sent * prices[0] + received * prices[1] if prices else 0
    return Usage(model_calls=1, input_tokens=sent, output_tokens=received, cost_usd=cost, unpriced_calls=not prices)


def _tokens(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace")) // BYTES_PER_TOKEN
