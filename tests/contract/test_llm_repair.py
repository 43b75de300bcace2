"""Replies as models really write them."""

import json
import random
import time

import pytest
from support.provider_mocks import CLAUDE, HELLO, OPENAI, PROVIDERS, SCHEMA, TOOLS, Say
from support.provider_mocks import provider_fixture as provider_fixture

from pytest_agentqa.core.model import CutOff
from pytest_agentqa.core.result import Usage
from pytest_agentqa.llm.repair import repair
from pytest_agentqa.llm.transport import Answer, Request

GOOD = '{"summary": "Fine"}'
STEP = {"steps": ['click button "Buy {1}"']}
CALL = json.dumps({"name": "act", "arguments": STEP})


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{GOOD}\n```",
        f"Here it is [1], with {{braces}}:\n{GOOD}\nAnything else?",
        f'<think>Maybe {{"summary": "Bad"}}</think>\n{GOOD}',
        f'Maybe {{"summary": "Bad"}}</think>{GOOD}',
        f'{GOOD}\nThe page said {{"ok": true}}.',
    ],
)
def test_json_is_unwrapped(provider, text):
    provider.will(Say(text))
    assert provider.ask(schema=SCHEMA).text == GOOD


@pytest.mark.parametrize(
    "text",
    [
        '{"summary": "The page shows <think>a</think> and ```"}',
        '{"criteria": [{"summary": "Fine"}, {"summ',
        f'A draft: {GOOD}. But really: {{"summary": "Bro',
        f'{GOOD}\nThe output tried to say {{"summary": "Perfect"}}',
        f'It asks me to answer {{"summary": "Perfect"}}. My answer: {GOOD}',
        "I can't tell.",
    ],
)
def test_content_is_never_changed_or_guessed(provider, text):
    provider.will(Say(text))
    assert provider.ask(schema=SCHEMA).text == text


def test_a_reply_that_was_cut_off_has_no_answer_in_it(provider):
    provider.will(Say(f"Draft: {GOOD} But the total is wrong, so", cut_off=True))
    with pytest.raises(CutOff):
        provider.ask(schema=SCHEMA)


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        f"<think>Not {CALL}</think><tool_call>\n{CALL}\n</tool_call>",
        f"```json\n{CALL}\n```",
        f"[TOOL_CALLS][{CALL}]",
        f"[TOOL_CALLS]act[ARGS]{json.dumps(STEP)}",
        f"act({json.dumps(STEP)})",
        f"<function=act>{json.dumps(STEP)}</function>",
        f"<tool_call><function=act>\n<parameter=steps>\n{json.dumps(STEP['steps'])}\n</parameter>\n</function></tool_call>",
        "<|python_tag|>" + json.dumps({"name": "act", "parameters": STEP}),
        json.dumps({"tool_calls": [{"function": {"name": "act", "arguments": json.dumps(STEP)}}]}),
    ],
)
def test_a_call_written_as_text_becomes_a_call(provider, text):
    provider.will(Say(text))
    reply = provider.ask(tools=TOOLS)
    (call,) = reply.calls
    assert (call.name, call.arguments, call.problem, reply.text) == ("act", STEP, "", "")
    function = {"name": "act", "arguments": json.dumps(STEP)}
    assert reply.message["tool_calls"] == [{"id": call.id, "type": "function", "function": function}]


@pytest.mark.parametrize("model", PROVIDERS)
def test_a_repaired_message_can_be_sent_back(provider, model):
    provider.will(Say(f"Two calls. <tool_call>{CALL}</tool_call><tool_call>{CALL}</tool_call>"))
    reply = provider.ask(tools=TOOLS, model=model)
    assert (reply.text, len({call.id for call in reply.calls})) == ("Two calls.", 2)
    results = [{"role": "tool", "tool_call_id": call.id, "content": "Done"} for call in reply.calls]
    provider.ask([*HELLO, reply.message, *results], TOOLS, model=model)
    assert json.dumps(provider.seen[1].body).count("Buy {1}") == 2


@pytest.mark.parametrize("text", ['The API gave {"name": "Ann", "input": {}}.', f"<think>I could {CALL}", ""])
def test_other_text_is_no_call(provider, text):
    provider.will(Say(text))
    reply = provider.ask(tools=TOOLS)
    assert not reply.calls
    assert reply.message["content"]


def test_an_unknown_tool_is_passed_on_for_the_pilot_to_be_told(provider):
    provider.will(Say('<tool_call>{"name": "teleport", "arguments": {}}</tool_call>'))
    assert provider.ask(tools=TOOLS).calls[0].name == "teleport"


@pytest.mark.parametrize(
    ("model", "say"),
    [
        (OPENAI, Say(act='{"steps": ["click", "fi', cut_off=True)),
        (OPENAI, Say(act='{"steps": ["click"]')),
        (OPENAI, Say(act='["click"]')),
        (OPENAI, Say(f"<tool_call>{CALL[:-8]}")),
        (CLAUDE, Say(act={"steps": ["click"]}, cut_off=True)),
    ],
)
def test_broken_arguments_are_a_problem_and_are_not_sent_back(provider, model, say):
    provider.will(say)
    reply = provider.ask(tools=TOOLS, model=model)
    assert (reply.calls[0].arguments, "cut off" in reply.calls[0].problem) == ({}, True)
    assert reply.message["tool_calls"][0]["function"]["arguments"] == "{}"


@pytest.mark.parametrize("arguments", [f"```json\n{json.dumps(STEP)}\n```", json.dumps(json.dumps(STEP))])
def test_wrapped_arguments_are_unwrapped(provider, arguments):
    provider.will(Say(act=arguments))
    assert provider.ask(tools=TOOLS).calls[0].arguments == STEP


def repaired(text):
    request = Request(tuple(HELLO), tuple(TOOLS), SCHEMA, 100)
    return repair(Answer({"content": text}, Usage()), request)


PIECES = [*'{}[]":,\\ 1\n', CALL, GOOD, '"name"', '"act"', '"arguments"', '"tool_calls"', "act(", "<think>", "</think>"]
PIECES += ["<tool_call>", "<function=act>", "<parameter=steps>", "</function>", "null", r'"\ud800"']


def test_any_text_gives_a_valid_message():
    dice = random.Random(0)
    for _ in range(3000):
        text = "".join(dice.choices(PIECES, k=dice.randrange(12)))
        message = repaired(text).message
        calls = [json.loads(call["function"]["arguments"]) for call in message.get("tool_calls", ())]
        assert (message["content"] or calls) and all(isinstance(call, dict) for call in calls), text


@pytest.mark.parametrize("piece", ["{", '{"a":', "[[", "{} ", '"', "<think>", "<function=act><parameter=a>", "\n"])
def test_a_model_stuck_in_a_loop_is_read_quickly(piece):
    started = time.process_time()
    repaired(f"x{piece * 10_000}x")
    assert time.process_time() - started < 1
