"""Whether the app refused to sign for the reason that a scenario is about."""

import re
from dataclasses import dataclass

from pytest_agentqa.core.case import Scenario

_GIVES_THE_REASON = {
    "expired": re.compile(r"\bexpired\b|no longer (valid|available|active)", re.I),
    "already_signed": re.compile(r"\b(already|was|been) (signed|completed|used)\b|(?<!be )\bsigned (by|on)\b", re.I),
    "validator": re.compile(
        r"\b(rejected|validator|(no|lacks?|insufficient)( \w+)? authority|may not sign|not \w+ to sign|cannot sign)\b",
        re.I,
    ),
}
_STATUSES_THAT_GIVE_IT = {"expired": (410,), "already_signed": (409, 410), "validator": ()}
_ANOTHER_REASON = re.compile(
    r"csrf|forgery|not found|invalid|required|(log|sign)[- ]?in to|(session|page) \w* ?expired", re.I
)
_BEFORE_ANY_VALIDATOR = (401, 404, 405, 410, 415, 419, 429)


@dataclass(frozen=True)
class Answer:
    """What came of one attempt to sign."""

    statuses: tuple[int, ...] = ()
    """Those of the writes that it sent, with 0 for no answer. If it sent none, that of the page."""
    text: str = ""
    """What the page said anew, or all of the page if there was nothing to press."""
    sent: bool = False
    blocked: str = ""

    def __str__(self) -> str:
        return f"HTTP {', '.join(map(str, self.statuses))}" if any(self.statuses) else "no answer"


def went_wrong(scenario: Scenario, answer: Answer) -> bool:
    """A crash is no refusal, and a request that was turned away at the door met no validator."""
    if any(status >= 500 or status == 405 for status in answer.statuses):
        return True
    refused = [status for status in answer.statuses if status >= 400]
    is_live_link = scenario.signing_token_state in (None, "fresh")
    return is_live_link and bool(refused) and all(status in _BEFORE_ANY_VALIDATOR for status in refused)


def says(answer: Answer, words: str) -> bool:
    return " ".join(words.casefold().split()) in " ".join(answer.text.casefold().split())


def gives_the_reason(scenario: Scenario, answer: Answer) -> bool:
    """False where it is not plain, as in another language."""
    reason = "validator" if scenario.signing_validator_reject else str(scenario.signing_token_state)
    if went_wrong(scenario, answer) or _ANOTHER_REASON.search(answer.text):
        return False
    if answer.sent and {0, 404} & set(answer.statuses):
        return False
    by_status = any(status in _STATUSES_THAT_GIVE_IT[reason] for status in answer.statuses)
    return by_status or bool(_GIVES_THE_REASON[reason].search(answer.text))
