"""Servers that are busy, slow, down or limited: bounded retries, then an error that says what to do."""

import json
import socket
import time
from email.utils import formatdate

import pytest
from support.provider_mocks import (
    CLAUDE,
    GEMINI,
    KEY,
    OLLAMA,
    OPENAI,
    PICTURE,
    PNG,
    PROVIDERS,
    SCHEMA,
    TOOLS,
    Raw,
    Say,
    refuse,
)
from support.provider_mocks import provider_fixture as provider_fixture

from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.model import CutOff
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.llm import RunModels, client


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that the client chose to wait before each retry. It really waits no more than 0.1."""
    chosen, choose = [], client._pause

    def shortened(state):
        chosen.append(choose(state))
        return min(chosen[-1], 0.1)

    monkeypatch.setattr(client, "_pause", shortened)
    return chosen


def test_no_model_names_the_three_ways_to_set_one(tmp_path):
    models = RunModels(Settings(evaluator_model=OPENAI), {}, lambda: tmp_path)
    assert (models.has("pilot"), models.has("evaluator")) == (False, True)
    with pytest.raises(HarnessError, match=r"--agent-qa-model, AGENTQA_MODEL.*\[tool.agentqa\]"):
        models.get("pilot")


def test_replay_has_no_model(tmp_path):
    models = RunModels(Settings(model=OPENAI, mode="replay"), {}, lambda: tmp_path)
    assert not models.has("pilot")
    with pytest.raises(HarnessError, match="replay"):
        models.get("evaluator")


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"model": CLAUDE, "environment": {"ANTHROPIC_API_KEY": " "}}, "Set ANTHROPIC_API_KEY"),
        ({"model": GEMINI, "environment": {}}, "Set GEMINI_API_KEY"),
        ({"model_key_env": "TEAM_KEY"}, "Set TEAM_KEY"),
        ({"model_key_env": KEY}, "model_key_env .* not the key itself"),
        ({"environment": {"OPENAI_API_KEY": f"{KEY}\n{KEY}"}}, "OPENAI_API_KEY has a line break"),
        ({"model": "no-such-thing"}, 'provider of the model "no-such-thing" is unknown'),
        ({"model_base_url": "models/v1"}, "must start with http"),
        ({"model_base_url": f"http://user:{KEY}@127.0.0.1/v1"}, "no login in it"),
    ],
)
@pytest.mark.slow
def test_a_wrong_setting_is_refused_before_any_request(provider, settings, advice):
    with pytest.raises(HarnessError, match=advice) as caught:
        provider.ask(**settings)
    assert KEY not in str(caught.value)
    assert not provider.seen


@pytest.mark.parametrize(
    ("model", "status", "words", "advice"),
    [
        (OPENAI, 401, f"Incorrect API key provided: {KEY} (canary-0****cdef)", "refused the key.*OPENAI_API_KEY"),
        (CLAUDE, 401, "invalid x-api-key", "refused the key.*ANTHROPIC_API_KEY"),
        (GEMINI, 400, "API key not valid. Please pass a valid API key.", "refused the key.*GEMINI_API_KEY"),
        (OPENAI, 403, "Forbidden", "refused the key"),
        (OPENAI, 429, "insufficient_quota", "out of credit"),
        (CLAUDE, 400, "Your credit balance is too low to access the Anthropic API.", "out of credit"),
        (OPENAI, 404, "The model `gpt-4.1` does not exist or you do not have access to it.", "does not know"),
        (CLAUDE, 404, "model: claude-sonnet-4-6", "does not know"),
        (GEMINI, 404, "models/gemini-3.5-flash is not found for API version v1beta", "does not know"),
        ("ollama/llama3.2-vision", 404, "model 'llama3.2-vision' not found", "does not know"),
        (OPENAI, 400, "This model's maximum context length is 128000 tokens.", "context window"),
        (CLAUDE, 400, "prompt is too long: 208310 tokens > 200000 maximum", "context window"),
        (GEMINI, 400, "The input token count (2000000) exceeds the maximum number of tokens allowed", "context window"),
        (OLLAMA, 400, "the prompt is longer than the context length currently available", "OLLAMA_CONTEXT_LENGTH"),
        (OLLAMA, 400, "registry.ollama.ai/library/qwen3-vl:8b does not support tools", "does not support tool calls"),
        (OPENAI, 400, '"auto" tool choice requires --enable-auto-tool-choice', "does not support tool calls"),
        (OPENAI, 500, "tools param requires --jinja flag", "does not support tool calls"),
        (OPENAI, 404, "No endpoints found that support tool use.", "does not support tool calls"),
    ],
)
def test_a_refusal_is_explained_and_not_retried(provider, model, status, words, advice):
    provider.will(refuse(status, words))
    with pytest.raises(HarnessError, match=advice) as caught:
        provider.ask(PICTURE, TOOLS, model=model)
    assert len(provider.seen) == 1
    assert "canary" not in str(caught.value)
    error = caught.value
    while error := error.__context__:
        assert "canary" not in str(error)


@pytest.mark.parametrize("model", PROVIDERS)
def test_retry_after_is_honoured_and_counted_as_waiting(provider, model, pauses):
    provider.will(refuse(429, "Slow down", retry_after="0.1"), refuse(503, "Overloaded", retry_after="0"), Say("Hi"))
    reply = provider.ask(model=model)
    assert pauses == [0.1, 0]
    assert (reply.text, reply.usage.model_calls) == ("Hi", 1)
    assert reply.waited >= 0.1


@pytest.mark.parametrize("model", PROVIDERS)
def test_retries_are_bounded(provider, model):
    provider.will(refuse(500, "Oops", retry_after="0"))
    with pytest.raises(HarnessError, match=r"still busy or failing.*Oops"):
        provider.ask(model=model)
    assert len(provider.seen) == 4


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        (OPENAI, refuse(429, "Slow down", retry_after="3600")),
        (CLAUDE, refuse(429, "Slow down", retry_after=formatdate(time.time() + 86400, usegmt=True))),
        (GEMINI, Raw(429, {"error": {"message": "Quota", "details": [{"retryDelay": "3600s"}]}})),
    ],
)
def test_a_very_long_wait_is_an_error_at_once(provider, model, answer):
    provider.will(answer)
    with pytest.raises(HarnessError, match=r"asks for a wait of \d{4,} s"):
        provider.ask(model=model)
    assert len(provider.seen) == 1


def test_a_timeout_is_tried_once_more_after_a_pause(provider, pauses):
    provider.will(Say(delay=5))
    with pytest.raises(HarnessError, match=r"timed out.*evaluator_timeout"):
        provider.ask(role="evaluator", evaluator_timeout=0.3)
    assert len(provider.seen) == 2 and pauses[0] >= 0.5


@pytest.mark.parametrize("model", [OPENAI, OLLAMA])
def test_a_server_that_is_down_is_tried_only_twice(provider, model, pauses):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        provider.ports.add(port)
        with pytest.raises(HarnessError, match=f"can't be reached at 127.0.0.1:{port}.*model_base_url"):
            provider.ask(model=model, model_base_url=f"http://127.0.0.1:{port}", environment={})
    assert len(pauses) == 1 and pauses[0] < 1


@pytest.mark.parametrize("model", PROVIDERS)
def test_a_web_page_in_place_of_an_answer_is_a_harness_error(provider, model):
    provider.will(Raw(200, "<html>Welcome</html>", {"content-type": "text/html"}))
    with pytest.raises(HarnessError, match=r"no model's answer. Check model_base_url"):
        provider.ask(model=model)


def ask_twice(provider, *arguments):
    async def use(models):
        return [await models.get("pilot").complete(*arguments) for _ in range(2)]

    provider.run(use)
    return [json.dumps(seen.body) for seen in provider.seen]


@pytest.mark.parametrize("words", ["This response_format type is unavailable now", "Bad request"])
def test_a_rejected_schema_moves_into_the_prompt(provider, words):
    provider.will(refuse(400, words), Say("{}"))
    first, *later = ask_twice(provider, PICTURE, (), SCHEMA)
    assert "response_format" in first
    assert [("response_format" in body, "summary" in body, PNG in body) for body in later] == [(False, True, True)] * 2


@pytest.mark.parametrize(
    ("status", "words", "tried_again"),
    [
        (400, "Invalid content type. image_url is only supported by certain models.", False),
        (500, "image input is not supported - hint: you may need to provide the mmproj", False),
        (400, "image exceeds 5 MB maximum", True),
        (422, "Bad request", True),
    ],
)
def test_rejected_images_become_notes(provider, status, words, tried_again):
    provider.will(refuse(status, words), Say("Hi"))
    _, second, next_call = ask_twice(provider, PICTURE)
    assert (PNG in second, "could not be shown" in second, "The page" in second) == (False, True, True)
    assert (PNG in next_call) == tried_again


def test_a_small_window_gets_a_shorter_reply(provider):
    provider.will(refuse(400, "'max_tokens' or 'max_completion_tokens' is too large: 8192."), Say("Hi"))
    provider.ask()
    assert [seen.body["max_tokens"] for seen in provider.seen] == [8192, 2048]


def test_a_reply_with_no_room_to_start_is_explained_and_counted(provider):
    provider.will(refuse(400, "Could not finish the message because max_tokens or model output limit was reached."))
    with pytest.raises(CutOff) as caught:
        provider.ask(model="openai/gpt-4o")
    assert caught.value.usage.model_calls == 2


def test_guessing_at_a_rejection_ends(provider):
    provider.will(refuse(400, "Never\x1b[2J"))
    with pytest.raises(HarnessError, match="Never") as caught:
        provider.ask(PICTURE, schema=SCHEMA)
    assert len(provider.seen) == 3
    assert "\x1b" not in str(caught.value)
