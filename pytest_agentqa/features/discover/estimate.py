"""What recording a plan is likely to cost."""

from collections.abc import Collection

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.result import Usage
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import plural

# Model calls and tokens for each criterion, as measured on tickets.
_SHARING_A_PILOT = (0.7, 9_000)
_ALONE = (3.2, 12_000)


def estimate(cases: Collection[Case], settings: Settings, survey: Usage) -> str:
    """The price of a token is taken from what the survey cost."""
    rates = [_ALONE if settings.fresh_db or case.scenario.model_extra else _SHARING_A_PILOT for case in cases]
    calls = max(round(sum(calls for calls, _ in rates)), round(_ALONE[0]))
    tokens = sum(tokens for _, tokens in rates)
    price = f", or ${tokens * survey.cost_usd / survey.tokens:.2f}" if survey.cost_usd else ""
    return f"Recording {plural(len(cases), 'trial')} takes about {calls} model calls and {tokens:,} tokens{price}."


def caps(settings: Settings) -> str:
    limits = [f"${settings.budget_usd:g}"] if settings.budget_usd is not None else []
    limits += [f"{settings.budget_tokens:,} tokens"] if settings.budget_tokens is not None else []
    return f"The cap is {' and '.join(limits)}." if limits else "There is no cap; --agent-qa-budget sets one."


def spent(usage: Usage) -> str:
    price = f", ${usage.cost_usd:.2f}" if usage.cost_usd else ""
    return f"{plural(usage.model_calls, 'model call')}, {usage.tokens:,} tokens{price}"
