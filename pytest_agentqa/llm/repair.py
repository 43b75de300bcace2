"""Makes a model's answer into a Reply, with any tool calls that it wrote as text. Missing content is never guessed."""

import json
import re
import uuid
from collections.abc import Mapping
from typing import Any, NamedTuple

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.model import Reply, ToolCall
from pytest_agentqa.llm.loose_json import Span, parse, spans, without_thoughts
from pytest_agentqa.llm.transport import Answer, Request

NOT_AN_OBJECT = "The arguments are not a whole JSON object: they are malformed or cut off. Send the call again."
CUT_OFF = "The arguments were cut off at the output limit. Send the call again, shorter."
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
_NAME_FIRST = re.compile(r'\[?\s*\{\s*"name"\s*:\s*"([\w.-]+)"')
_NAME_BEFORE = re.compile(r"(?:<function=(\w+)>|(\w+)\[ARGS\]|^\s*(\w+)\()\s*\Z", re.MULTILINE)
_XML_CALL = re.compile(r"<function=([\w.-]+)>\s*(?=<parameter=)(.*?)(</function>|\Z)", re.DOTALL)
_XML_PARAMETER = re.compile(r"<parameter=([\w.-]+)>(.*?)(?:</parameter>|\Z)", re.DOTALL)
_WRAPPING = re.compile(r"</?tool_calls?>|</function>|\[TOOL_CALLS\]|<\|python_tag\|>|```\w*|^\)", re.MULTILINE)


def repair(answer: Answer, request: Request) -> Reply:
    text = without_thoughts(answer.message.get("content") or "")
    raw_calls = answer.message.get("tool_calls") or []
    if request.tools and not raw_calls:
        tools = {tool["function"]["name"]: tool["function"].get("parameters", {}) for tool in request.tools}
        written, text = written_calls(text, tools)
        raw_calls = [{"function": call._asdict()} for call in written]
    if request.schema is not None and not raw_calls:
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


class WrittenCall(NamedTuple):
    name: str
    arguments: Any
    """None where they are broken or cut off."""


def written_calls(text: str, tools: Mapping[str, Json]) -> tuple[list[WrittenCall], str]:
    """The calls, and the text that is left. `tools` has each tool's schema by its name."""
    calls = [_from_xml(found, tools) for found in _XML_CALL.finditer(text)]
    rest = _XML_CALL.sub("", text)
    prose, position = [], 0
    for span in spans(rest):
        before = rest[position : span.start]
        named = _NAME_BEFORE.search(before, max(0, len(before) - 100))
        if named and (name := "".join(named.groups(""))) in tools:
            found, before = [WrittenCall(name, span.value)], before[: named.start()]
        else:
            # JSON that names no tool of ours is a call only if the model marked it as one.
            marked = before.rstrip().endswith(("<tool_call>", "[TOOL_CALLS]"))
            found = [call for call in _from_json(span, rest) if marked or call.name in tools]
        calls += found
        prose.append(before if found else rest[position : span.end])
        position = span.end
    if not calls:
        return [], text
    return calls, "".join(_WRAPPING.sub("", piece) for piece in [*prose, rest[position:]]).strip()


def _from_json(span: Span, text: str) -> list[WrittenCall]:
    if span.value is None:
        named = _NAME_FIRST.match(text, span.start)
        return [WrittenCall(named[1], None)] if named else []
    items = span.value.get("tool_calls", [span.value]) if isinstance(span.value, dict) else span.value
    return [call for item in items if (call := _from_object(item))] if isinstance(items, list) else []


def _from_object(item: Any) -> WrittenCall | None:
    if not isinstance(item, dict):
        return None
    if isinstance(item.get("function"), dict):
        item = item["function"]
    name = item.get("name") or item.get("tool") or item.get("function")
    key = next((key for key in _ARGUMENT_KEYS if key in item), None)
    return WrittenCall(name, item[key]) if key and isinstance(name, str) else None


def _from_xml(call: re.Match[str], tools: Mapping[str, Json]) -> WrittenCall:
    name, body, closing = call.groups()
    if not closing:
        return WrittenCall(name, None)
    properties = tools.get(name, {}).get("properties", {})
    arguments = {}
    for key, text in _XML_PARAMETER.findall(body):
        value = None if properties.get(key, {}).get("type") == "string" else parse(text)
        arguments[key] = text.strip() if value is None else value
    return WrittenCall(name, arguments)
