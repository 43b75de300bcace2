"""Which criteria of a deep trial are opinions."""

from pathlib import Path

import pytest

from pytest_agentqa.core.case import Case, Criterion, Scenario

OPINION = "Would run a two-week pilot as-is or with minor fixes"


def case_of(criterion, key="adoption_criteria"):
    return Case.of(Scenario.read({"name": "a", key: [criterion]}, "here"), Path())


@pytest.mark.parametrize(
    "text",
    [
        OPINION,
        "I would recommend this app to a colleague.",
        "Would trust this for a two-week on-call pilot",
        "Would pilot it with the night shift",
        "Record friction if a page is slow",
        "If the link is dead, note what the page says and call `submit_verdict`.",
        "Decide: would you move your team here?",
    ],
)
def test_opinions_and_instructions(text):
    (criterion,) = case_of(text).criteria
    assert criterion.opinion and criterion.advisory


@pytest.mark.parametrize(
    "text",
    [
        "Would recommend related products in the cart",
        "Would run the export every night",
        "Would assign a pilot to each flight",
        "Would import the file as-is",
        "Would use this address for billing",
        "Would recommend it because totals are right",
        f"{OPINION}; totals are right",
        f"{OPINION}. Totals are right",
        "Would run a two-week pilot and the export works",
        "Record a payment",
        "Record friction coefficients in the log",
        "Record friction if it is slow and check the total",
        "Sign it, then call submit_verdict",
        "A manager would see every ticket",
    ],
)
def test_whatever_may_claim_something_must_be_proven(text):
    assert not case_of(text).criteria[0].advisory


def test_the_author_has_the_last_word_and_a_plain_trial_has_no_opinions():
    assert not case_of({"text": OPINION, "advisory": False}).criteria[0].advisory
    assert not case_of(OPINION, "criteria").criteria[0].advisory


def test_an_opinion_keeps_the_recording_that_it_had_as_an_ordinary_criterion():
    case = case_of(OPINION)
    assert case.digest == case.but(criteria=(Criterion(id="1", text=OPINION),)).digest
