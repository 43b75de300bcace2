"""How a coding agent's answer is read."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.engine.steps import StepRegistry
from pytest_agentqa.llm.agent.answers import read_answer
from pytest_agentqa.llm.agent.mailbox import Question
from pytest_agentqa.tools.browser.toolset import Browser

PILOT = Question(conversation=1, turn=1, role="pilot", rules="", earlier="", news="", tools=("act", "submit_verdict"))


@pytest.mark.parametrize(
    "answer",
    [
        "reload()\nsubmit_verdict(verdict='ok', sure=True)",
        "```python\n  reload()  # first\n\n  submit_verdict(\n    verdict='ok', sure=true,\n  )\n```",
        "reload()\r\nsubmit_verdict(verdict='ok', sure=True)\r\n",
        'act(steps=["reload()"]); submit_verdict(verdict="ok", sure=True)',
        '[{"name": "act", "arguments": {"steps": ["reload()"]}},'
        ' {"name": "submit_verdict", "arguments": {"verdict": "ok", "sure": true}}]',
    ],
)
def test_the_ways_of_writing_calls_mean_the_same(answer):
    expected = ("act", {"steps": ["reload()"]}), ("submit_verdict", {"verdict": "ok", "sure": True})
    assert read_answer(answer, PILOT).calls == expected


@pytest.mark.parametrize(
    "answer",
    [
        *["", "# nothing", "x = 1", "click('a", '{"name": "act"', "submit_verdict(verdict=open('x'))", "a(\0)"],
        "(" * 999,
        '[{"name": "click", "arguments": {}}, {"name": "submit_verdict", "arguments": {}}]',
    ],
)
def test_what_is_no_call_is_refused(answer):
    with pytest.raises(UsageError):
        read_answer(answer, PILOT)


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(st.text())
def test_any_text_reaches_its_step_unchanged(value):
    ((_, arguments),) = read_answer(f"fill('textbox', {value!r})", PILOT).calls
    assert StepRegistry({"browser": Browser}).read(arguments["steps"][0]).args["value"] == value


def test_a_criterions_steps_may_be_unquoted_or_on_their_own_lines():
    question = Question(conversation=1, turn=1, role="pilot", rules="", earlier="", news="", tools=("act",))
    answer = "act(criterion='A', steps=[back(), 'reload()'])\nact(criterion='B')\nback()"
    assert read_answer(answer, question).calls == (
        ("act", {"criterion": "A", "steps": ["back()", "reload()"]}),
        ("act", {"criterion": "B", "steps": ["back()"]}),
    )
