"""What recording a plan is likely to cost."""

from collections import Counter
from collections.abc import Collection

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.result import Usage
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import plural
from pytest_agentqa.features.flows.keys import FlowKeys

# Roughly what tickets and a discovery have taken, with one pilot for each criterion and with one for all.
_CALLS_OF_A_PILOT = 3
_MORE_CALLS_FOR_A_TRIAL = 0.25
_TOKENS_OF_A_PILOT = 8000
_MORE_TOKENS_FOR_A_TRIAL = 4000


def estimate(cases: Collection[Case], settings: Settings, survey: Usage) -> str:
    """The price of a token is taken from what the survey cost."""
    alike = Counter(case.scenario.model_dump_json(exclude={"name", "criteria"}) for case in cases)
    flows = {use.flow for case in cases for use in case.scenario.get(FlowKeys).setup}
    pilots = len(flows) + (len(cases) if settings.fresh_db else len(alike))
    calls = round(pilots * _CALLS_OF_A_PILOT + len(cases) * _MORE_CALLS_FOR_A_TRIAL)
    tokens = pilots * _TOKENS_OF_A_PILOT + len(cases) * _MORE_TOKENS_FOR_A_TRIAL
    price = f", or ${tokens * survey.cost_usd / survey.tokens:.2f}" if survey.cost_usd else ""
    return f"Recording {plural(len(cases), 'trial')} takes about {calls} model calls and {tokens:,} tokens{price}."


def caps(settings: Settings) -> str:
    limits = [f"${settings.budget_usd:g}"] if settings.budget_usd is not None else []
    limits += [f"{settings.budget_tokens:,} tokens"] if settings.budget_tokens is not None else []
    return f"The cap is {' and '.join(limits)}." if limits else "There is no cap; --agent-qa-budget sets one."


def spent(usage: Usage) -> str:
    price = f", ${usage.cost_usd:.2f}" if usage.cost_usd else ""
    return f"{plural(usage.model_calls, 'model call')}, {usage.tokens:,} tokens{price}"
