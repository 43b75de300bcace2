"""What the pilot and the evaluator have been shown is not sent again, and nothing new is lost with it."""

from pytest_agentqa.core.case import Case, Criterion, Scenario
from pytest_agentqa.core.receipt import Check, Receipt, Step
from pytest_agentqa.core.result import Evidence
from pytest_agentqa.evaluators.evidence_text import evidence_text
from pytest_agentqa.features.ticket_run.seen_lines import SeenLines


def page(*states):
    cards = (
        f' group "Lamp {at}":\n  {state}\n  button "Edit" e{at}\n  switch e1{at}' for at, state in enumerate(states)
    )
    return "\n".join(["page /lamps Lamps", "main:", *cards])


def test_the_pilot_is_shown_a_new_line_with_its_place_and_refs_only_where_there_is_no_name():
    seen = SeenLines()
    assert seen.new_in(page("on", "off")).split("\n")[2:6] == [
        ' group "Lamp 0":',
        "  on",
        '  button "Edit"',
        "  switch e10",
    ]
    assert seen.new_in(page("on", "off") + '\nfocus: button "Edit"') == ""
    assert seen.new_in(page("on", "on")) == ' group "Lamp 1":\n  on …'


def test_the_evaluator_reads_what_changed_in_a_view_even_if_it_changed_back():
    views = [page("on", "off", "off"), page("off", "off", "off"), page("on", "off", "off")]
    check = {"step": Step(name="check"), "kind": "check", "by": "pilot", "url": "/lamps", "check": Check(held=True)}
    receipts = [Receipt(id=f"r{at}", view=view, previous="hash", **check) for at, view in enumerate(views, 1)]
    case = Case(
        name="lamps",
        path="trial.toml",
        scenario=Scenario(name="lamps"),
        criteria=(Criterion(id="1", text="It turns off"),),
    )
    told = evidence_text(case.criteria, Evidence(case=case, receipts=tuple(receipts)))
    assert told.partition("r3 check(): held\n")[2].split("\n") == [
        " page /lamps Lamps",
        " main:",
        '  group "Lamp 0":',
        "   on",
        '   [10 lines as in its last view: group "Lamp 1", group "Lamp 2"]',
    ]
