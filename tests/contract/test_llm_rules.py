"""Providers that refuse what their own documentation says they do."""

import json
import sys

import pytest
from support.provider_mocks import CLAUDE, HELLO, IMAGE, KEY, PICTURE, PNG, SCHEMA, TOOLS, Say, refuse
from support.provider_mocks import provider_fixture as provider_fixture
from support.provider_rules import RULES, messages_api, only_fields, optional_arguments, reasoning_models

from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.model import CutOff
from pytest_agentqa.engine.chat import Chat
from pytest_agentqa.llm.hosted import library

RULES_FIRST = [{"role": "system", "content": "Rules"}, *HELLO]
ACT = Say(act={"steps": ["back"]}, thinks=True, cached=60)
THOUGHT_TOO_LONG = Say(thinks=True, cut_off=True)


def converse(provider, model, **settings):
    """Two calls at once, a changed view with an image, words alone, and an unchanged view. Then a judgment."""

    async def use(models):
        chat, replies = Chat("Rules", "Task"), []
        for view, images in [("First page", []), ("Second page", [IMAGE]), ("Second page", []), ("Third page", [])]:
            chat.show([view])
            chat.mention(*images)
            replies.append(reply := await models.get("pilot").complete(chat.messages, TOOLS))
            chat.add_reply(reply.message)
            for call in reply.calls:
                chat.answer(call.id, "Done")
        judged = await models.get("evaluator").complete([RULES_FIRST[0], *PICTURE], schema=SCHEMA)
        assert json.loads(judged.text) == {"summary": "Fine"}
        return replies

    two = Say(calls=[("act", {"steps": ["back"]}), ("submit_verdict", {"summary": "Done"})], thinks=True)
    provider.will(two, Say("Let me see.", thinks=True), ACT, ACT, Say('{"summary": "Fine"}', thinks=True))
    return provider.run(use, model=model, **settings)


@pytest.mark.parametrize("model", RULES)
def test_a_conversation_needs_no_fallback(provider, model):
    provider.rules = RULES[model]
    replies = converse(provider, model)
    assert (provider.refusals, len(provider.seen)) == ([], 5)
    assert [len(reply.calls) for reply in replies] == [2, 0, 1, 1]
    _, second, third, fourth, judging = (json.dumps(seen.body) for seen in provider.seen)
    assert PNG in second and PNG in judging and third.count("Second page") == 1
    assert ("First page" in fourth) == (PNG in fourth) == ("claude" in model or "gpt-5.6" in model)
    assert "outdated" not in fourth and "provider_specific_fields" not in fourth
    assert (replies[-1].usage.input_tokens, replies[-1].usage.cached_tokens) == (100, 0 if "ollama" in model else 60)


@pytest.mark.parametrize("model", ["anthropic/claude-opus-5-5", "openai/responses/gpt-5.6"])
def test_cached_tokens_cost_less(provider, model):
    *_, uncached, cached, _ = converse(provider, model)
    assert cached.usage.cost_usd < uncached.usage.cost_usd


def test_gpt_5_6_caches_the_rules_and_writes_no_dossier(provider):
    converse(provider, "openai/responses/gpt-5.6")
    *_, piloting, judging = (seen.body for seen in provider.seen)
    for body, mode in [(piloting, "implicit"), (judging, "explicit")]:
        assert body["prompt_cache_options"] == {"mode": mode}
        assert body["input"][0]["content"][0]["prompt_cache_breakpoint"] == {"mode": "explicit"}
        assert json.dumps(body).count("prompt_cache_breakpoint") == 1


def no_cache_points(path, body):
    if "prompt_cache_options" in body:
        yield "Unknown parameter: 'prompt_cache_options'."


@pytest.mark.parametrize(
    ("model", "rules"),
    [
        ("openai/gpt-5.6", [reasoning_models, optional_arguments]),
        ("openai/our-gateways-name", [reasoning_models]),
        ("azure/our-deployment", [reasoning_models]),
        ("openai/responses/gpt-5.6", [no_cache_points]),
        ("openai/local", [only_fields()]),
    ],
)
def test_a_server_that_wants_other_words_refuses_only_once(provider, model, rules):
    provider.rules = rules
    converse(provider, model, evaluator_model=model)
    assert len([seen for seen in provider.seen if "tools" in seen.body]) == 5


def test_vllm_with_a_small_window_gets_a_shorter_reply(provider):
    words = "This model's maximum context length is 8192 tokens. However, you requested 8192 output tokens and your"
    provider.will(refuse(400, f"{words} prompt contains at least 193 input tokens."), Say("Hi"))
    provider.ask(model="hosted_vllm/local")
    assert [seen.body["max_tokens"] for seen in provider.seen] == [8192, 2048]


def test_a_model_that_thought_until_its_limit_gets_more_room(provider):
    provider.will(THOUGHT_TOO_LONG, ACT)
    reply = provider.ask(tools=TOOLS, model="anthropic/claude-opus-5-5")
    assert [seen.body["max_tokens"] for seen in provider.seen] == [16384, 32768]
    assert (len(reply.calls), reply.usage.model_calls, reply.usage.output_tokens) == (1, 2, 40)


@pytest.mark.parametrize("model", [CLAUDE, "openai/responses/gpt-5.6", "gemini/gemini-3.5-flash", "ollama/qwen3"])
@pytest.mark.parametrize(("limit", "calls"), [(None, 2), (500, 1)])
def test_the_output_limit_is_named_as_the_cause(provider, model, limit, calls):
    provider.will(THOUGHT_TOO_LONG)
    with pytest.raises(CutOff, match=r"reached its output limit.*max_output_tokens") as caught:
        provider.ask(tools=TOOLS, model=model, max_output_tokens=limit)
    assert caught.value.usage.model_calls == len(provider.seen) == calls
    assert limit is None or ": 500" in json.dumps(provider.seen[0].body)


@pytest.mark.parametrize("level", ["low", "high", "xhigh", "max"])
def test_a_thinking_budget_leaves_room_for_the_answer(provider, level):
    provider.rules = [messages_api]
    provider.ask(model="anthropic/claude-sonnet-4-5", model_reasoning=level)
    body = provider.seen[0].body
    assert body["max_tokens"] - body["thinking"]["budget_tokens"] >= 8192


def test_a_limit_below_the_thinking_budget_is_not_called_an_overflow(provider):
    provider.will(refuse(400, "`max_tokens` must be greater than `thinking.budget_tokens`."))
    with pytest.raises(HarnessError, match="think for longer than max_output_tokens"):
        provider.ask(model=CLAUDE, model_reasoning="high", max_output_tokens=2000)


def test_azures_own_variables_are_read(provider):
    names = {"AZURE_OPENAI_ENDPOINT": provider.url, "AZURE_OPENAI_API_KEY": KEY, "OPENAI_API_VERSION": "2025-04-01"}
    provider.ask(model="azure/ours", model_base_url=None, environment=names)
    assert provider.seen[0].path == "/openai/deployments/ours/chat/completions?api-version=2025-04-01"


def test_vertex_says_which_extra_it_needs(provider, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.auth", None)
    with pytest.raises(HarnessError, match=r"extra \[vertex\]"):
        provider.ask(model="vertex_ai/gemini-3.5-flash")


def test_a_litellm_that_has_moved_its_internals_still_answers(provider, monkeypatch):
    class Moved:
        """Only the documented API is where it was."""

        def __getattr__(self, name):
            if name in ("AnthropicConfig", "in_memory_llm_clients_cache"):
                raise AttributeError(name)
            return getattr(litellm, name)

    async def use(models):
        with monkeypatch.context() as patch:
            patch.setattr(library, "_load", Moved)
            return await models.get("evaluator").complete(HELLO, schema=SCHEMA)

    litellm = library.load()
    provider.will(Say('{"summary": "Fine"}'))
    assert json.loads(provider.run(use, model=CLAUDE).text) == {"summary": "Fine"}
