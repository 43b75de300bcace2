"""A json= check compares values exactly."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_agentqa.checks.expectation import Expectation, all_hold
from pytest_agentqa.checks.output import Output

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(VALUES, VALUES)
def test_a_json_check_holds_only_for_the_same_value(value, other):
    output = Output(json.dumps({"v": value}))
    assert all_hold(Expectation(str, json={"v": value}).findings(output))
    same = json.dumps(value, sort_keys=True) == json.dumps(other, sort_keys=True)
    assert all_hold(Expectation(str, json={"v": other}).findings(output)) == same
