"""The run's caps and rate limits."""

import asyncio

import pytest
from support.provider_mocks import HELLO, Say, refuse
from support.provider_mocks import provider_fixture as provider_fixture

from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.model import Reply
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.llm.meter import RateLimits, Tally

GREEDY = Say("Hi", tokens=(10, 8000), delay=0.05)


def test_nothing_is_written_without_a_cap_or_limit(provider):
    provider.folder = None
    assert provider.ask().text == "Hi"


@pytest.mark.parametrize(("cap", "setting"), [({"budget_tokens": 24_050}, "tokens"), ({"budget_usd": 0.1923}, "usd")])
def test_many_calls_at_once_do_not_overrun_a_cap(provider, cap, setting):
    provider.will(GREEDY)
    results = provider.ask_many(12, **cap)
    assert len(provider.seen) == sum(isinstance(result, Reply) for result in results) == 3
    assert sum(f"Raise budget_{setting}" in str(result) for result in results) == 9


def test_calls_that_turn_out_cheap_all_go_through(provider):
    assert all(isinstance(result, Reply) for result in provider.ask_many(6, budget_tokens=9000))


def test_the_last_call_may_use_only_what_is_left(provider):
    provider.ask(budget_tokens=500)
    assert 400 < provider.seen[0].body["max_tokens"] < 500


@pytest.mark.parametrize("cap", ["budget_usd", "budget_tokens"])
def test_a_cap_of_nothing_allows_no_call(provider, cap):
    with pytest.raises(HarnessError, match=cap):
        provider.ask(**{cap: 0})
    assert not provider.seen


def test_dollars_cannot_cap_an_unpriced_model(provider):
    with pytest.raises(HarnessError, match=r"price of openai/local is unknown.*budget_tokens"):
        provider.ask(model="openai/local", budget_usd=1)
    assert not provider.seen
    assert provider.ask(model="openai/local", budget_usd=1, budget_tokens=1000).usage.unpriced_calls == 1


def test_usage_that_the_server_leaves_out_is_estimated(provider):
    provider.will(Say("word " * 400, tokens=(0, 0)))
    assert provider.ask(budget_tokens=700).usage.output_tokens > 400
    with pytest.raises(HarnessError, match="budget_tokens"):
        provider.ask(budget_tokens=700)


def test_a_failed_or_cancelled_call_frees_its_share(provider):
    async def use(models):
        model = models.get("pilot")
        with pytest.raises(HarnessError):
            await model.complete(HELLO)
        slow = asyncio.create_task(model.complete(HELLO))
        while len(provider.seen) < 2:
            await asyncio.sleep(0.01)
        slow.cancel()
        await asyncio.wait([slow])
        return await asyncio.wait_for(model.complete(HELLO), 5)

    provider.will(refuse(401, "No"), Say(delay=5), Say("Hi"))
    assert provider.run(use, budget_tokens=1000).text == "Hi"


def test_a_full_or_missing_disk_is_a_harness_error(provider):
    provider.folder /= "file"
    provider.folder.touch()
    with pytest.raises(HarnessError, match="--agent-qa-out"):
        provider.ask(budget_tokens=1000)


@pytest.mark.parametrize(
    ("limit", "turns"),
    [
        pytest.param({"requests_per_second": 3}, [100, 100, 100, 101, 101], id="requests"),
        pytest.param({"tokens_per_second": 5}, [100, 101, 102], id="a request larger than the limit goes alone"),
    ],
)
def test_calls_that_come_at_once_are_given_turns(limit, turns):
    limits, tally = RateLimits(Settings(**limit)), Tally()
    assert [limits.book(tally, str(call), tokens=10, now=100) for call in range(len(turns))] == turns


def test_a_call_is_sent_at_its_turn_and_the_wait_is_counted(provider, monkeypatch):
    monkeypatch.setattr(RateLimits, "book", lambda self, tally, call, tokens, now: now + 0.2)
    reply = provider.ask(requests_per_second=3)
    assert reply.text == "Hi" and reply.waited > 0.15


@pytest.mark.parametrize("limit", [{"requests_per_minute": 2}, {"tokens_per_minute": 245}])
def test_limits_per_minute_count_what_was_really_used_by_either_role(provider, limit):
    provider.ask(**limit)
    provider.ask(role="evaluator", **limit)
    with pytest.raises(TimeoutError):
        provider.run(lambda models: asyncio.wait_for(models.get("pilot").complete(HELLO), 0.2), **limit)
    assert len(provider.seen) == 2
