"""A conversation as it is sent."""

from collections.abc import Iterator, Sequence

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.model import OUTDATED, text_part

_TURN_BETWEEN = {"role": "assistant", "content": "I will look at the image before my next call."}


def as_sent(messages: Sequence[Json], *, append_only: bool) -> tuple[Json, ...]:
    """Outdated parts are left out, unless the model needs its history as it was."""
    return tuple(
        _as_sent(message, append_only) for message in (messages if append_only else _without_outdated_calls(messages))
    )


def _without_outdated_calls(messages: Sequence[Json]) -> Iterator[Json]:
    """A reply keeps its first call, which may carry a signature, and its last, whose result the host adds to."""
    dropped: set[str] = set()
    for at, message in enumerate(messages):
        if calls := message.get("tool_calls"):
            results = messages[at + 1 : at + 1 + len(calls)]
            dropped = {result["tool_call_id"] for result in results[1:-1] if result.get(OUTDATED)}
            yield {**message, "tool_calls": [call for call in calls if call.get("id") not in dropped]}
        elif message.get("tool_call_id") not in dropped:
            yield message


def _as_sent(message: Json, append_only: bool) -> Json:
    content = message.get("content")
    if not isinstance(content, list) or message["role"] == "assistant":
        return message
    message = {key: value for key, value in message.items() if key != OUTDATED}
    kept = [part for part in content if append_only or not part.get(OUTDATED)] or [text_part("Go on.")]
    parts = [{key: value for key, value in part.items() if key != OUTDATED} for part in kept]
    sent = {**message, "content": parts}
    if not images_in(sent):
        return {**message, "content": _text_of(parts)}
    return with_one_text(sent) if message["role"] == "tool" else sent


def with_one_text(message: Json) -> Json:
    """litellm would join the texts with nothing between them: those of a tool's result for Gemini, all for Ollama."""
    images = images_in(message)
    return {**message, "content": [text_part(_text_of(message["content"])), *images]} if images else message


def images_in(message: Json) -> list[Json]:
    content = message.get("content")
    return [part for part in content if part.get("type") == "image_url"] if isinstance(content, list) else []


def with_images_from_the_user(messages: Sequence[Json]) -> list[Json]:
    """For a server that takes no image in a tool's result. It may take no user's message right after one, either."""
    moved = []
    for message in messages:
        if message["role"] == "tool" and (images := images_in(message)):
            shown = {"role": "user", "content": [text_part("The image:"), *images]}
            moved += [{**message, "content": _text_of(message["content"])}, _TURN_BETWEEN, shown]
        else:
            moved.append(message)
    return moved


def _text_of(parts: Sequence[Json]) -> str:
    """One string, which every server takes."""
    return "\n\n".join(part["text"] for part in parts if "text" in part)
