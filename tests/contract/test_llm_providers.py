"""What reaches each provider, in the shapes of its own API reference."""

import json

import pytest
from support.provider_mocks import (
    CLAUDE,
    GEMINI,
    IMAGE,
    KEY,
    KEYS,
    OLLAMA,
    OPENAI,
    PNG,
    SCHEMA,
    STEPS,
    TOOLS,
    Say,
    refuse,
)
from support.provider_mocks import provider_fixture as provider_fixture

from pytest_agentqa.core.model import text_part
from pytest_agentqa.engine.chat import Chat

START = [{"role": "system", "content": "Rules"}, {"role": "user", "content": "Task"}]
RESULT = [{"type": "text", "text": "Done\n\nThe page"}]


def two_turns(provider, model, **settings):
    """As the pilot talks: a changed view, and any image, come with the tool's result."""

    async def use(models):
        chat = Chat("Rules", "Task")
        chat.show(["Old page"])
        first = await models.get("pilot").complete(chat.messages, TOOLS)
        assert [(call.name, call.arguments) for call in first.calls] == [("act", {"steps": ["back"]})]
        assert (first.usage.model_calls, first.usage.input_tokens, first.usage.output_tokens) == (1, 100, 20)
        chat.add_reply(json.loads(json.dumps(first.message)))
        chat.answer(first.calls[0].id, "Done")
        chat.show(["The page"])
        chat.mention(IMAGE)
        before = json.dumps([chat.messages, TOOLS])
        await models.get("pilot").complete(chat.messages, TOOLS)
        assert json.dumps([chat.messages, TOOLS]) == before

    provider.script.insert(0, Say(act={"steps": ["back"]}, thinks=model != OPENAI))
    provider.run(use, model=model, **settings)
    return provider.seen[-1]


def test_openai(provider):
    seen = two_turns(provider, OPENAI)
    assert (seen.path, seen.headers["authorization"]) == ("/chat/completions", f"Bearer {KEY}")
    call = {"id": "call00200", "type": "function", "function": {"name": "act", "arguments": '{"steps": ["back"]}'}}
    turn = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call00200", "content": RESULT},
    ]
    assert seen.body["messages"].pop()["content"][1] == IMAGE
    tools = [{"type": "function", "function": tool["function"] | {"strict": False}} for tool in TOOLS]
    assert seen.body == {"model": "gpt-4.1", "messages": START + turn, "tools": tools, "max_tokens": 8192}


def test_openai_reasons_with_tools_through_the_responses_api(provider):
    seen = two_turns(provider, "gpt-5.5", model_reasoning="low")
    assert (seen.path, seen.body["reasoning"]) == ("/responses", {"effort": "low"})
    assert set(seen.body) == {"model", "input", "tools", "reasoning", "max_output_tokens"}
    _, _, thought, _, result = seen.body["input"]
    assert (thought["type"], result["call_id"]) == ("reasoning", "call00200")
    assert [part["type"] for part in result["output"]] == ["input_text", "input_image"]


def test_a_local_server_needs_no_key_and_gets_the_reasoning_level(provider):
    reply = provider.ask(model="openai/local", environment={}, model_reasoning="high")
    assert provider.seen[0].body["reasoning_effort"] == "high"
    assert (reply.usage.cost_usd, reply.usage.unpriced_calls) == (0, 1)


def test_anthropic_caches_the_rules_and_the_whole_conversation(provider):
    seen = two_turns(provider, "anthropic/claude-opus-5-5")
    assert (seen.path, seen.headers["x-api-key"]) == ("/v1/messages", KEY)
    assert seen.headers["anthropic-version"] == "2023-06-01"
    assert set(seen.body) == {"model", "system", "messages", "tools", "max_tokens"}
    cached = {"cache_control": {"type": "ephemeral"}}
    assert seen.body["system"] == [{"type": "text", "text": "Rules", **cached}]
    assert seen.body["tools"][0]["input_schema"] == STEPS
    briefing, (thought, call), (result,) = (message["content"] for message in seen.body["messages"])
    assert (briefing[0]["text"], thought["type"], call["input"]) == (
        "Task\n\nOld page",
        "thinking",
        {"steps": ["back"]},
    )
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}
    assert result == {"type": "tool_result", "tool_use_id": call["id"], "content": [*RESULT, image | cached]}


def test_a_claude_that_does_not_think_loses_the_old_view_and_is_cached_up_to_the_new(provider):
    briefing, _, result = (json.dumps(message) for message in two_turns(provider, CLAUDE).body["messages"])
    assert "Old page" not in briefing and "cache_control" in briefing and "cache_control" not in result


def test_anthropic_is_asked_again_without_thinking_that_it_finds_stale(provider):
    stale = "messages.1.content.0: Invalid `signature` in `thinking` block. It is bound to a different conversation."
    provider.will(refuse(400, stale), Say("Hi"))
    seen = two_turns(provider, "anthropic/claude-opus-5-5", model_reasoning="low")
    assert [block["type"] for block in seen.body["messages"][1]["content"]] == ["tool_use"]


def test_gemini_gets_its_signature_back(provider):
    seen = two_turns(provider, GEMINI)
    assert (seen.path, seen.headers["x-goog-api-key"]) == ("/models/gemini-3.5-flash:generateContent", KEY)
    assert set(seen.body) == {"contents", "system_instruction", "tools", "generationConfig"}
    assert seen.body["generationConfig"] == {"max_output_tokens": 8192}
    assert seen.body["tools"][0]["function_declarations"][0] == TOOLS[0]["function"]
    _, call, result = (content["parts"] for content in seen.body["contents"])
    assert (call[0]["function_call"]["args"], call[0]["thoughtSignature"]) == ({"steps": ["back"]}, "c2lnbmVk")
    assert result[0]["function_response"]["name"] == "act"
    assert result[0]["function_response"]["response"] == {"content": "Done\n\nThe page"}
    assert result[0]["function_response"]["parts"] == [{"inline_data": {"mime_type": "image/png", "data": PNG}}]


def test_ollama_gets_a_wide_window_and_may_not_cut_the_prompt(provider):
    seen = two_turns(provider, OLLAMA)
    assert {request.path for request in provider.seen} == {"/api/chat"}
    assert "authorization" not in seen.headers
    *_, call, _, _, view = seen.body.pop("messages")
    assert call["tool_calls"][0]["function"] == {"name": "act", "arguments": {"steps": ["back"]}}
    assert view == {"role": "user", "content": "The image:", "images": [PNG]}
    options = {"num_predict": 8192, "num_ctx": 32768}
    off = dict.fromkeys(["stream", "truncate", "shift"], False)
    assert seen.body == {"model": "qwen3-vl:8b", "tools": TOOLS, "options": options, **off}


def test_ollama_gets_the_texts_around_an_image_apart(provider):
    provider.ask([{"role": "user", "content": [text_part("Receipts"), IMAGE, text_part("Of r3")]}], model=OLLAMA)
    assert provider.seen[0].body["messages"][0]["content"] == "Receipts\n\nOf r3"


@pytest.mark.parametrize(
    ("model", "path"),
    [
        (OPENAI, "response_format.json_schema.schema"),
        (CLAUDE, "output_config.format.schema"),
        (GEMINI, "generationConfig.response_json_schema"),
        (OLLAMA, "format"),
    ],
)
def test_a_schema_goes_in_the_providers_own_field(provider, model, path):
    provider.will(Say('{"summary": "Fine"}'))
    assert json.loads(provider.ask(schema=SCHEMA, model=model).text) == {"summary": "Fine"}
    sent = provider.seen[0].body
    for key in path.split("."):
        sent = sent[key]
    assert sent["properties"] == SCHEMA["properties"]


def test_anthropic_gets_a_schema_and_an_effort_together(provider):
    provider.ask(schema=SCHEMA, model="anthropic/claude-opus-5-5", model_reasoning="low")
    closed = {"type": "json_schema", "schema": {**SCHEMA, "additionalProperties": False}}
    assert provider.seen[0].body["output_config"] == {"effort": "low", "format": closed}


@pytest.mark.parametrize(
    ("model", "schema"),
    [("anthropic/claude-unheard-of", SCHEMA), (CLAUDE, {"type": "object", "additionalProperties": {"type": "string"}})],
)
def test_a_schema_is_never_imitated_by_a_forced_tool_call(provider, model, schema):
    provider.ask(schema=schema, model=model)
    assert set(provider.seen[0].body) == {"model", "messages", "max_tokens"}
    assert "JSON Schema" in str(provider.seen[0].body["messages"])


@pytest.mark.parametrize(
    ("model", "key", "address"),
    [
        (OPENAI, "OPENAI_API_KEY", "OPENAI_BASE_URL"),
        (CLAUDE, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
        (GEMINI, "GOOGLE_API_KEY", "GEMINI_API_BASE"),
        (OLLAMA, "OLLAMA_API_KEY", "OLLAMA_API_BASE"),
        ("openrouter/some/model", "OPENROUTER_API_KEY", "OPENROUTER_API_BASE"),
    ],
)
def test_variables_that_are_only_in_dot_env_are_used(provider, model, key, address):
    provider.ask(model=model, model_base_url=None, environment={key: f"{KEY}\n", address: provider.url})
    assert KEY in str(provider.seen[0].headers)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ("/pilot", "pilots", "low")),
        ({"evaluator_model": "openai/judge"}, ("/pilot", "pilots", None)),
        ({"evaluator_model": "openai/judge", "evaluator_key_env": "OWN"}, ("/pilot", "own", None)),
        ({"evaluator_model": "openai/judge", "evaluator_base_url": "{}/own"}, ("/own", KEY, None)),
        ({"evaluator_model": "openrouter/judge"}, ("/router", "routers", None)),
    ],
)
def test_what_the_evaluator_takes_from_the_pilot(provider, settings, expected):
    own = {name: value.format(provider.url) for name, value in settings.items()}
    pilot = {"model": "openai/local", "model_base_url": f"{provider.url}/pilot", "model_reasoning": "low"}
    router = {"OPENROUTER_API_KEY": "routers", "OPENROUTER_API_BASE": f"{provider.url}/router"}
    environment = KEYS | router | {"PILOTS": "pilots", "OWN": "own"}
    provider.ask(role="evaluator", environment=environment, model_key_env="PILOTS", **pilot, **own)
    (seen,) = provider.seen
    where, key = seen.path.removesuffix("/chat/completions"), seen.headers["authorization"].removeprefix("Bearer ")
    assert (where, key, seen.body.get("reasoning_effort")) == expected


@pytest.mark.parametrize("model", [OPENAI, CLAUDE, GEMINI])
def test_a_known_model_has_a_cost(provider, model):
    usage = provider.ask(model=model).usage
    assert 0 < usage.cost_usd < 0.01
    assert usage.unpriced_calls == 0
