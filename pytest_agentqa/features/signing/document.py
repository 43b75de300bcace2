"""A signing trial's scenario keys, the document that a project prepares for it, and what must become of that."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import model_validator

from pytest_agentqa.core.case import Scenario
from pytest_agentqa.core.data import Data

TokenState = Literal["fresh", "expired", "already_signed"]
DocumentStatus = Literal["pending", "signed", "declined"]

_NAMES_A_STEP = re.compile(r"\b(open_signing_link|sign_document|decline_signing)\b")


class SigningKeys(Data):
    signing_token_state: TokenState | None = None
    signing_validator_reject: bool = False
    signing_expect: Literal["signed", "declined", "pending"] | None = None

    @model_validator(mode="after")
    def _states_exclude_each_other(self) -> Self:
        if self.signing_validator_reject and self.token_state != "fresh":
            raise ValueError(f'signing_validator_reject cannot go with the state "{self.token_state}"')
        return self

    @property
    def token_state(self) -> TokenState:
        return self.signing_token_state or "fresh"

    @property
    def must_refuse(self) -> bool:
        return self.signing_validator_reject or self.token_state != "fresh"

    @property
    def starts_as(self) -> DocumentStatus:
        return "signed" if self.token_state == "already_signed" else "pending"

    @property
    def as_written(self) -> str:
        """The document's state, for messages."""
        if self.signing_validator_reject:
            return "signing_validator_reject"
        return f'signing_token_state = "{self.token_state}"'


@dataclass(frozen=True)
class Signing:
    """A document that the project has prepared. `pytest_agentqa_signing` returns one."""

    status: Callable[[], DocumentStatus]
    """Asks the app's own store, not its pages."""
    link: str | None = None
    """The signer's link, which is then put in the inbox. None: the app has mailed it."""
    signature: Callable[[], object] = lambda: None
    """Whatever a second signing would change, such as the time of the signature."""
    attempt: Callable[[], object] = lambda: None
    """Tries to sign past the page, as by a direct request. It is called where the app must refuse."""
    refusal: str = ""
    """Words that the app must show when it refuses this document."""


def needs_signing(scenario: Scenario) -> bool:
    has_keys = any(scenario.get(SigningKeys).model_dump().values())
    return bool(has_keys or "signing" in scenario.tools or _NAMES_A_STEP.search(scenario.model_dump_json()))


def speaks_of_signing(scenario: Scenario) -> bool:
    return any("signing link" in task.casefold() for task in scenario.tasks)


def must_end_as(scenario: Scenario) -> DocumentStatus:
    """From the scenario alone: what the pilot does never changes it."""
    keys = scenario.get(SigningKeys)
    if keys.must_refuse:
        return keys.starts_as
    declines = any("declin" in task.casefold() for task in scenario.tasks)
    return keys.signing_expect or ("declined" if declines else "signed")
