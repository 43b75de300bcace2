"""Flows: recorded once, used by any trial, and never taken for its proof."""

import shutil
from pathlib import Path

import pytest
from support.model import act, fly, submit, text_of
from support.notes_app import ADD, LISTED
from support.servers import Response

PROJECT = Path(__file__).parents[1] / "projects" / "flows"
STEPS = {
    "Seed": fly(
        "http.request('POST', '/api/ticket', json={'for': '{{who}}'})",
        "http.capture('ticket', 'id')",
        "http.request('GET', '/api/ticket')",
        "http.check(json={'id': '{{ticket}}'})",
    ),
    "Add the note": fly("fill('textbox', '{{title}}')", "click('button \"Save\"')", "check(text='{{title}}')"),
    "Delete the note": fly(
        "click('listitem \"{{title}}\" >> button')", "check(absent='{{title}}')", "check('heading', text='Notes')"
    ),
    "Open the ticket": fly("check(text='Ticket {{ticket}} of {{who}}')"),
}


def pilot(request):
    told = text_of(request)
    if any(message["role"] == "assistant" for message in request["messages"]):
        return submit()
    return next(steps for task, steps in STEPS.items() if f"- {task}" in told)


@pytest.fixture
def suite(project, app, site):
    shutil.copytree(PROJECT, project.root, dirs_exist_ok=True)
    project.configure(trace="off", rehearse=True)
    tickets = [{}]

    def seed(request):
        tickets.append({"id": str(4000 + len(tickets)), "for": request.json["for"]})
        return Response(
            f'{{"id": "{tickets[-1]["id"]}"}}',
            201,
            {"Content-Type": "application/json", "Set-Cookie": f"who={request.json['for']}; Path=/"},
        )

    site["POST /api/ticket"] = seed
    site["/api/ticket"] = lambda request: tickets[-1]
    site["/ticket"] = lambda request: (
        f"Ticket {request.query['id']} of {request.headers['Cookie'].removeprefix('who=')}"
    )
    return project


def by_name(run):
    return {trial["id"].partition("::")[2]: trial for trial in run.report["trials"]}


@pytest.mark.slow
def test_a_flow_is_recorded_once_repaired_once_and_reported_once(suite, app, model):
    model.pilot = [pilot] * 20
    run = suite.run(model=model).expect(1, passed=4, failed=1)
    assert app.notes == ["Alpha", "Beta"], "teardown runs after a failure too"
    flows = [flow for trial in run.report["trials"] for flow in trial["details"]["flows"]]
    assert sorted(flow["name"] for flow in flows if flow["mode"] == "live") == ["add a note", "delete a note", "seed"]
    assert run.report["usage"]["model_calls"] == len(model.requests)
    recorded = {path: path.read_text() for path in suite.recordings}
    assert len(recorded) == 4

    app.button = ""
    trials = by_name(suite.run("-k", "note").expect(1, error=4))
    first, second, third, _ = (trial["summary"] for trial in trials.values())
    assert 'The flow "add a note" (shared/flows.trial.toml:1) is broken' in first
    assert 'button "Save"' in first
    assert all('"add a note" is broken. See' in later and "Save" not in later for later in (second, third))
    assert [flow["phase"] for flow in trials["test_note_is_listed[third]"]["details"].get("flows", [])] == []

    model.will([*act("press('Enter', 'textbox')"), ("resume", {"at": 4})])
    suite.run("-k", "listed", model=model).expect(0, passed=3)
    assert [path.name[:15] for path in suite.recordings if path.read_text() != recorded[path]] == ["flow.add-a-note"]
    assert "0 recordings had no trial" in suite.agentqa("prune").stdout


@pytest.mark.slow
def test_an_update_takes_a_button_that_was_renamed_in_a_flow(suite, app, model):
    model.pilot = [pilot] * 20
    suite.run("-k", "first", model=model).expect(0, passed=1)
    recorded = {path: path.read_text() for path in suite.recordings}
    app.button = "Store"
    assert "Updated " in suite.run("-k", "first", "--agent-qa-update").expect(0, passed=1).output
    assert [path.name[:15] for path in suite.recordings if path.read_text() != recorded[path]] == ["flow.add-a-note"]
    assert "found its target changed" not in suite.run("-k", "first").expect(0, passed=1).output


def test_a_flow_with_one_users_value_written_into_it_is_not_kept(suite, model):
    model.will(fly("fill('textbox', 'Milk')", "click('button \"Save\"')", "check(text='Milk')"))
    run = suite.run("-k", "first", model=model).expect(1, error=1)
    assert "None of its steps uses {{title}}" in run.trial["summary"]
    assert suite.recordings == []


def test_a_flow_that_fails_its_first_replay_gets_a_second_try(project, app, model):
    project.configure(trace="off", rehearse=True)
    flow = '[[flow]]\nname = "add"\ntasks = ["Add a note"]\ncriteria = ["It is listed"]\n'
    project.write("trial.toml", flow + '[[scenario]]\nname = "a"\nsetup = "add"\ncriteria = ["Alpha is listed"]\n')
    model.will(fly(*ADD, LISTED, "check('listitem', count=3)"), fly("check(text='Alpha')"), fly(*ADD, LISTED))
    assert "could not be rehearsed" not in project.run(model=model).expect(0, passed=1).output
    assert "They were then replayed once" in model.seen_by("pilot")[-1]
    project.run().expect(0, passed=1)


def test_mistakes_are_collection_errors(project):
    flow = '[[flow]]\nname = "{}"\ntasks = ["x"]\n{}\n'.format
    user = '[[scenario]]\nname = "a"\ntasks = ["x"]\nsetup = {}\n'.format
    project.write("cycle.trial.toml", flow("one", 'setup = "two"') + flow("two", 'teardown = "one"'))
    project.write("name.trial.toml", user('"sed"'))
    project.write(
        "parameter.trial.toml", flow("seed", 'parameters = ["title"]') + user('{ flow = "seed", titel = "x" }')
    )
    said = project.run().expect(2, error=3).output
    assert "these flows use each other: one > two > one" in said
    assert 'there is no flow "sed". Did you mean "seed"?' in said
    assert 'has no parameter "titel". Did you mean "title"?' in said
