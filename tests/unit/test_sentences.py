"""Steps, checks and failures in plain words."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_agentqa.checks.nearest import nearest_in
from pytest_agentqa.core.receipt import Check, Receipt, Step
from pytest_agentqa.core.result import CriterionResult
from pytest_agentqa.sentences.evidence import ending_of, in_words
from pytest_agentqa.sentences.steps import sentence_of

OPAL = 'article "Opal Globe"'


def step(name, /, **arguments):
    return Step(name=name, args=arguments)


def receipts_of(*steps, **of_the_last):
    receipts = [
        Receipt(id=f"r{at}", step=asked, kind="act", by="replay", observed="it is lit")
        for at, asked in enumerate(steps, 1)
    ]
    checked = {"kind": "check", "check": Check(held=True), "criteria": ("1",)}
    receipts = [receipt.but(**checked) if "check" in receipt.step.name else receipt for receipt in receipts]
    return [*receipts[:-1], receipts[-1].but(**of_the_last)]


def told(receipts, verdict="PASS"):
    criterion = CriterionResult(id="1", text="", source="trial", verdict=verdict, reason="")
    return in_words(criterion, receipts, {"unique": "q7"})


@pytest.mark.parametrize(
    ("asked", "sentence"),
    [
        (step("click", target='row "Al \\"B\\"" >> button "Delete"'), 'Click the "Delete" button in the "Al "B"" row'),
        (step("click", target='"Create Post"'), 'Click the "Create Post" element'),
        (step("click", target="link >> nth=-1", double=True), "Double-click the last link"),
        (step("click", target="canvas", position=[1, 2]), "Click the picture (position: [1, 2])"),
        (step("fill", target='label "Pin"', value="{{secret.PIN}}"), 'Type the secret PIN into the "Pin" field'),
        (step("fill", target='textbox beside "Tag"', value=" a  b"), 'Type " a  b" into the field beside "Tag"'),
        (step("click", target='button icon "plus"'), 'Click the button with the "plus" icon'),
        (step("fill", target="textbox", value=""), "Clear the field"),
        (step("set_checked", target='checkbox "News"', on=False), 'Untick the "News" checkbox'),
        (step("shell.run", argv=["ls", "a b"]), "Run ls 'a b'"),
        (step("lamp.turn_on", room="hall"), 'Lamp: turn on (room: "hall")'),
        (step("check", target="row", count=2, criterion="1"), "Check that the page has exactly 2 rows"),
        (step("check", target="row", count=0), "Check that the page has no row"),
        (step("check", text="Oops", absent=True), 'Check that the page does not show "Oops"'),
        (step("check", target='button "Pay"', enabled=False), 'Check that the "Pay" button is disabled'),
        (step("check", target='switch "Wifi"', value=False), 'Check that the "Wifi" switch is off'),
        (step("check", sent="POST /orders", count=0), "Check that the page did not send POST /orders"),
        (step("check", text="Hi", smell="good"), 'Check that the page shows "Hi", and meets (smell: "good")'),
        (
            step("http.check", status=[200, 201], json={"id": "7"}),
            'Check that the status is 200 or 201, and "id" is "7"',
        ),
        (
            step("check", target="main", fits=False, accessible=True),
            "Check that the page's main part passes the automatic accessibility rules",
        ),
        (step("check", text="Saving", gone=True), 'Check that the text "Saving" showed and then went'),
        (step("check", message="error"), "Check that the page shows an error message"),
        (
            step("check", target="tab", focused=True, style={"color": "red"}),
            "Check that the tab has the focus, and has the color red",
        ),
        (step("clock.advance", days=2), "Move the clock on (days: 2)"),
        (step("shell.check", file="out.csv", exists=False), "Check that the file out.csv does not exist"),
        (step("inbox.check", to="a@b.test", count=0), 'Check that the inbox has no email to "a@b.test"'),
    ],
)
def test_a_step_reads_as_a_sentence(asked, sentence):
    assert sentence_of(asked) == sentence


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(
    st.sampled_from(["check", "http.check", "shell.check", "inbox.check", "app.check", "click", "shell.run", "own.x"]),
    st.dictionaries(
        st.sampled_from(["target", "text", "absent", "count", "value", "json", "header", "style", "sent", "argv", "z"]),
        st.recursive(
            st.none() | st.booleans() | st.integers(-2, 2) | st.text('ab"\\ >{}', max_size=8),
            lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("k"), inner),
            max_leaves=3,
        ),
    ),
)
def test_even_a_step_that_was_refused_has_a_sentence(name, arguments):
    assert sentence_of(Step(name=name, args=arguments))


def test_all_of_a_criterions_checks_are_told_with_what_led_to_them():
    receipts = receipts_of(
        step("open"),
        step("check", target=OPAL, text="Sold out"),
        step("check", target=f'{OPAL} >> button "Add to cart"', absent=True),
        step("reload"),
        step("check", target='row "Ada {{unique}}"'),
        step("lamp.check", lit=True),
    )
    assert told(receipts).shown == (
        'Opal Globe shows "Sold out", and has no "Add to cart" button.',
        "After reloading the page, Ada q7 is listed.",
        "Lamp: check (lit: true) held: it is lit",
    )


@pytest.mark.parametrize(
    ("asked", "seen", "line"),
    [
        (
            step("check", target='row "Total paid"', text="$77.00"),
            {"found": "$82.00"},
            "Total paid: expected $77.00, found $82.00",
        ),
        (
            step("http.check", status=200, json={"n": 1}),
            {"found": "2", "failed_part": "json n"},
            '"n": expected 1, found 2',
        ),
        (step("check", target=OPAL, absent=True), {}, "Opal Globe: expected not to be listed. Found: it is lit"),
        (
            step("check", fits=True),
            {"observed": "Expected it to fit, but found it wide\n- status: Saved"},
            "Expected it to fit, but found it wide",
        ),
        (step("lamp.check", lit=False), {}, "Lamp: check (lit: false) did not hold: it is lit"),
    ],
)
def test_a_failure_says_what_was_expected_and_found(asked, seen, line):
    receipts = receipts_of(asked, status="failed", check=Check(held=False), **seen)
    assert (told(receipts, "FAIL").mismatch, told(receipts, "FAIL").shown) == (line, ())
    assert ending_of([receipts[0].but(criteria=())], {}) == line


@pytest.mark.parametrize(
    ("text", "words", "label", "found"),
    [
        ("Home\n" * 500 + "Total\n$1,082.00", "$77.00", "", "$1,082.00"),
        ("Net\n$70.00\nTotal\n$82.00", "$77.00", "Total", "$82.00"),
        ("$1 $2 $3 $4 $5", "$9", "", "$1, $2, $3 and 2 more"),
        ("Home\n" * 500 + "Not Paid", "Paid", "", '"Not Paid"'),
        ("Home\n" * 500 + "12 Wick", "12 Wick Lane", "", '"12 Wick"'),
        ("Home\n" * 500, "Thanks", "", ""),
        ("", "Thanks", "", "nothing"),
    ],
    ids=range(7),
)
def test_what_was_found_is_what_stands_nearest(text, words, label, found):
    assert nearest_in(text, words, label).found == found
