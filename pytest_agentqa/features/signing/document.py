"""A document that a project has prepared for a signing trial, and what must become of it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pytest_agentqa.core.case import Scenario

TokenState = Literal["fresh", "expired", "already_signed"]
DocumentStatus = Literal["pending", "signed", "declined"]

_NAMES_A_STEP = re.compile(r"\b(open_signing_link|sign_document|decline_signing)\b")


@dataclass(frozen=True)
class Signing:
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
    keys = scenario.signing_token_state or scenario.signing_validator_reject or scenario.signing_expect
    return bool(keys or "signing" in scenario.tools or _NAMES_A_STEP.search(scenario.model_dump_json()))


def speaks_of_signing(scenario: Scenario) -> bool:
    return any("signing link" in task.casefold() for task in scenario.tasks)


def must_refuse(scenario: Scenario) -> bool:
    return scenario.signing_validator_reject or scenario.signing_token_state not in (None, "fresh")


def starts_as(scenario: Scenario) -> DocumentStatus:
    return "signed" if scenario.signing_token_state == "already_signed" else "pending"


def must_end_as(scenario: Scenario) -> DocumentStatus:
    """From the scenario alone: what the pilot does never changes it."""
    if must_refuse(scenario):
        return starts_as(scenario)
    declines = any("declin" in task.casefold() for task in scenario.tasks)
    return scenario.signing_expect or ("declined" if declines else "signed")
