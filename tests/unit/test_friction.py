"""When two remarks are the same friction."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_agentqa.core.case import Case, Scenario
from pytest_agentqa.core.friction import merged, seeds
from pytest_agentqa.core.receipt import Receipt, Step
from pytest_agentqa.features.deep.opinions import RecordFriction


def row(description, **given):
    usual = {"category": "bug", "url": "/a", "evidence": "Save Delete", "severity": "medium", "blocks_pilot": False}
    return usual | {"description": description, "ownership": "product", "receipts": ["r1"], "similar_count": 1} | given


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (row("The Save button does nothing"), row("The Delete button does nothing")),
        (row("the save button does nothing"), row("the delete button does nothing")),
        (
            row("I pressed Save and nothing happened at all"),
            row("The Delete control is dead: nothing happened when pressed"),
        ),
        (row("Search is quick", category="praise"), row("Search is quick", severity="high", blocks_pilot=True)),
        (row("No dates are shown"), row("No dates are shown", url="/b")),
        (row("No dates are shown"), row("No dates are shown", ownership="seed")),
    ],
)
def test_different_friction_stays_apart(one, other):
    assert len(merged([one, other])) == 2


def test_one_fault_in_other_words_is_merged():
    one = row("The tracking page gives no status and no way forward", url="/orders/1/track")
    other = row("Tracking page is a dead end, with no status for my parcel", url="/orders/2/track", category="missing")
    assert [remark["similar_count"] for remark in merged([one, other])] == [2]


def test_more_or_less_of_one_passage_is_the_same_evidence():
    one = row("The tracking page gives no status and no way forward", evidence="Track your parcel", screenshot="a.png")
    other = row("Tracking page is a dead end, with no status for my parcel", evidence='heading "Track your parcel"')
    (kept,) = merged([other | {"url": "/a/"}, one])
    assert (kept["similar_count"], kept["screenshot"]) == (2, "a.png")


@pytest.mark.parametrize(
    ("arguments", "url", "address"),
    [({}, "/page", "/page"), ({"argv": ["todo", "add", "a b"]}, None, "todo add 'a b'"), ({}, None, "/start")],
)
def test_friction_always_has_an_address(arguments, url, address):
    receipts = [
        Receipt(id="r1", step=Step(name="do", args=arguments), kind="act", by="pilot", url=url),
        Receipt(id="r2", step=Step(name="check"), kind="check", by="pilot", status="refused"),
    ]
    tool = RecordFriction(Case.of(Scenario(name="a", starting_url="/start"), Path()))
    tool.use({"description": "It is stuck", "receipt": "r2"}, receipts, [])
    assert [remark["url"] for remark in tool.findings()["friction"]] == [address]


ROWS = st.builds(
    row,
    st.lists(st.sampled_from(["Save", "list", "slow", "dead", "button"]), min_size=1, max_size=4).map(" ".join),
    category=st.sampled_from(["bug", "confusion", "praise"]),
    severity=st.sampled_from(["low", "medium", "high"]),
    blocks_pilot=st.booleans(),
)


@settings(derandomize=True, max_examples=100, database=None, deadline=None)
@given(st.lists(ROWS, max_size=8))
def test_merging_loses_no_count_severity_or_blocker(rows):
    def defects(these):
        return [remark for remark in these if remark["category"] != "praise"]

    kept = merged(rows)
    assert sum(remark["similar_count"] for remark in defects(kept)) == len(defects(rows))
    assert bool(seeds(kept)) == bool(seeds(rows))
    for grave in (lambda remark: remark["severity"] == "high", lambda remark: remark["blocks_pilot"]):
        assert any(map(grave, defects(kept))) == any(map(grave, defects(rows)))
