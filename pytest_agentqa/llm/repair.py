"""An answer as it came, made into a Reply. Only the wrapping is mended: no missing content is guessed."""

import json
import uuid
from typing import Any

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.model import Reply, ToolCall
from pytest_agentqa.llm.loose_json import parse, spans, without_thoughts
from pytest_agentqa.llm.transport import Answer, Request
from pytest_agentqa.llm.written_calls import written_calls

NOT_AN_OBJECT = "The arguments are not a whole JSON object: they are malformed or cut off. Send the call again."
CUT_OFF = "The arguments were cut off at the output limit. Send the call again, shorter."


def repair(answer: Answer, request: Request) -> Reply:
    text = without_thoughts(answer.message.get("content") or "")
    raw_calls = answer.message.get("tool_calls") or []
    if request.tools and not raw_calls:
        tools = {tool["function"]["name"]: tool["function"].get("parameters", {}) for tool in request.tools}
        written, text = written_calls(text, tools)
        raw_calls = [{"function": call._asdict()} for call in written]
    if request.schema is not None and not (raw_calls or answer.cut_off):
        text = _json_in(text, request.schema)
    calls = _read_all(raw_calls, answer.cut_off)

    # Thinking blocks, signatures and ids stay as they came, since providers want them back.
    message = {key: value for key, value in answer.message.items() if key != "tool_calls"}
    # Providers refuse an assistant's message with nothing in it.
    message |= {"role": "assistant", "content": text or (None if calls else "(no answer)")}
    if calls:
        message["tool_calls"] = [_as_sent(raw, call) for raw, call in zip(raw_calls, calls, strict=True)]
    return Reply(text=text, calls=calls, message=message, usage=answer.usage)


def _json_in(text: str, schema: Json) -> str:
    """The one value of the right kind. Else the text, for the caller to refuse.

    Of two that differ, either may be a draft, or something that the model quotes from what it was to judge.
    """
    if parse(text) is not None:
        return text
    kind = list if schema.get("type") == "array" else dict
    found = [span.value for span in spans(text) if span.value is None or isinstance(span.value, kind)]
    required = set(schema.get("required", ()))
    fitting = [value for value in found if value is None or all(key in value for key in required)] or found
    if not fitting or None in fitting or any(value != fitting[0] for value in fitting):
        return text
    return json.dumps(fitting[0], ensure_ascii=False)


def _read_all(raw_calls: list[Json], cut_off: bool) -> tuple[ToolCall, ...]:
    calls: dict[str, ToolCall] = {}
    for raw in raw_calls:
        function = raw.get("function") or {}
        arguments = _arguments(function.get("arguments", {}))
        problem = NOT_AN_OBJECT if arguments is None else ""
        # Some providers close the JSON of a call that they cut, so that it looks whole.
        if cut_off and raw is raw_calls[-1]:
            arguments, problem = None, CUT_OFF
        call_id = raw.get("id")
        if not call_id or call_id in calls:
            call_id = uuid.uuid4().hex[:9]  # Mistral takes only nine letters and digits.
        name = function.get("name") or "unnamed"
        calls[call_id] = ToolCall(id=call_id, name=name, arguments=arguments or {}, problem=problem)
    return tuple(calls.values())


def _arguments(given: Any) -> Json | None:
    if isinstance(given, str):
        if not given.strip():
            return {}
        if isinstance(encoded_twice := parse(given), str):
            given = encoded_twice
        found = list(spans(given))
        given = found[0].value if len(found) == 1 and given.count("{", 0, found[0].start) == 0 else None
    return given if isinstance(given, dict) else None


def _as_sent(raw: Json, call: ToolCall) -> Json:
    """Broken arguments are not sent back: most providers would refuse the whole conversation."""
    function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
    kept = {key: value for key, value in raw.items() if key != "index"}
    return {**kept, "id": call.id, "type": "function", "function": function}
