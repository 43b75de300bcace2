from datetime import date, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_agentqa.core.case import Case, Scenario
from pytest_agentqa.core.dates import date_in, dates_in, ways_to_write, written_date
from pytest_agentqa.core.placeholders import fresh_variables
from pytest_agentqa.core.receipt import Check, Receipt, Step
from pytest_agentqa.core.result import Judgment
from pytest_agentqa.engine.recorder import record

TODAY = date.today()


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.dates(date(2020, 1, 1), date(2040, 1, 1)), st.integers(-400, 400), st.data())
def test_a_placeholder_writes_its_date_as_it_was_found(today, days, data):
    day = today + timedelta(days)
    written = data.draw(st.sampled_from(sorted(ways_to_write(day))))
    (name,) = (name for name, found in dates_in(f"Due {written}", [days], today).items() if found == written)
    offset, pattern = date_in(name)
    assert (offset, written_date(day, pattern)) == (days, written)


@pytest.mark.parametrize(
    ("written", "seen", "pattern"),
    [
        ("May 12, 2031", "", "%B %-d, %Y"),
        ("May 12, 2031", "Jan 3, 2031", "%b %-d, %Y"),
        ("May 12, 2031", "Jan 03, 2031 and Feb 14, 2031", "%b %d, %Y"),
        ("May 12th, 2031", "March 3rd, 2031", "%B %o, %Y"),
    ],
)
def test_the_apps_other_dates_settle_the_format(written, seen, pattern):
    assert dates_in(written, [2], date(2031, 5, 10), seen=seen)[f"today+2:{pattern}"] == written


@pytest.mark.parametrize(
    ("criterion", "typed", "days", "recorded"),
    [
        ("The due date is shown", "{{today+7}}", 7, "{{today+7}}"),
        ("It is due on {{today-2}}", None, -2, "{{today-2}}"),
        ("A new note is dated", "Milk", 0, "{{today}}"),
        ("The header shows today's date", None, 0, "{{today}}"),
        ("The seed order shows its date", None, 0, str(TODAY)),
        (f"It is due on {TODAY}", "Milk", 0, str(TODAY)),
    ],
)
def test_only_a_date_that_moves_is_recorded_as_a_placeholder(criterion, typed, days, recorded):
    case = Case.of(Scenario(name="a", criteria=[criterion]), Path("trial.toml"))
    fill = Receipt(id="r1", step=Step(name="fill", args={"value": typed}), kind="act", by="pilot")
    step = Step(name="check", args={"text": str(TODAY + timedelta(days))})
    check = Receipt(id="r2", step=step, kind="check", by="pilot", criteria=("1",), check=Check(held=True))
    judgment = Judgment(criterion="1", answer="supports", covered=True)
    recording, _ = record(case, "a", [fill, check] if typed else [check], {"1": judgment}, fresh_variables())
    assert recording.steps[-1].step.args["text"] == recorded
