"""One pilot and one evaluator for a whole ticket, and a second look at what is undecided."""

import json

import pytest
from support.model import act, fly, judge, prove, submit, text_of
from support.notes_app import ADD, LISTED, TRIAL

TICKET = """
# Notes
People keep short notes.

## Acceptance criteria
- AC1: A new note is listed
- AC2: The page is headed Notes
- AC3: The list offers sorting
- AC4: A note can be deleted
- AC5: The note Beta is listed
"""
SAVED = "check(text='Gamma {{unique}}')"


def test_a_ticket_shares_its_model_calls_and_each_criterion_stands_alone(project, app, model):
    project.configure(tickets=["T-1.md"], rehearse=True)
    project.write("T-1.md", TICKET)
    delete = [
        "click('listitem \"Gamma {{unique}}\" >> button')",
        "check('list', text='Alpha', absent='Gamma {{unique}}')",
    ]
    model.will(
        act("snapshot()", "fill('heading', 'Nothing', optional=True)", "check(text='Notes')"),
        prove("AC4", *ADD, "click('button \"Remove\"')")
        + prove("AC1", *ADD, SAVED)
        + prove("AC2", "click('e1')")
        + prove("AC3", "check('button \"Sort\"')", "check(text='Alpha')")
        + submit(),
        prove("AC4", *delete) + submit(),
        prove("AC4", *ADD, *delete, restart=True)
        + prove("AC2", "check('heading \"Notes\"')", restart=True)
        + submit(noticed="Beta has no date."),
        fly("check(text='Beta')"),
    )
    run = project.run("--agent-qa-trace=off", model=model).expect(1, passed=4, failed=1)

    told = model.seen_by("pilot")[3]
    for part in ("only in a criterion's own session", "That ref is from another browser", "with restart=True"):
        assert part in told
    together, alone = model.seen_by("judge")
    assert (together.count("Another criterion's run"), together.count("People keep short notes")) == (3, 1)
    assert "AC5" in alone
    assert "Steps that worked in a similar trial: fill('textbox" in model.seen_by("pilot")[4]
    trials = run.report["trials"]
    assert [trial["verdict"] for trial in trials] == ["PASS", "PASS", "FAIL", "PASS", "PASS"]
    assert run.report["usage"]["model_calls"] == len(model.requests) == 7
    assert "Beta has no date." in (run.folder / "report.md").read_text()
    assert [receipt["status"] for receipt in run.receipts(trials[2]) if "status" in receipt] == ["failed"]
    recorded = {path.stem: json.loads(path.read_text())["steps"] for path in project.recordings}
    assert {name: len(steps) for name, steps in recorded.items()} == {"AC1": 4, "AC2": 2, "AC4": 5, "AC5": 2}
    assert project.agentqa("verify", run.folder).returncode == 0
    assert project.run("-k", "AC4").expect(0, passed=1).trial["mode"] == "replay"


def test_another_criterions_receipt_proves_nothing_and_a_second_look_can_settle_it(project, app, model):
    project.configure(tickets=["T-1.md"])
    project.write("T-1.md", "## Acceptance criteria\n- AC1: Alpha is listed\n- AC2: Beta is listed\n")
    model.will(
        prove("AC1", "check(text='Alpha')") + prove("AC2", "check(text='Alpha')") + submit(),
        prove("AC1", "check(text='Delta')") + prove("AC2", "check(text='Beta')") + submit(),
    )
    model.evaluator = [judge(receipt="r2", quote="Alpha"), judge()]
    project.run("--agent-qa-trace=off", model=model).expect(0, passed=2)
    assert "another trial's receipt" in model.seen_by("pilot")[1]
    assert "AC1:" not in model.seen_by("judge")[1]


def test_a_token_that_one_criterion_met_does_not_reach_the_shared_evaluator(project, site, model):
    token = "tok-5f0c9d1e7a3b2c44aa"
    site["POST /login"], site["/me"] = {"access_token": token}, {"name": "Ada"}
    project.configure(url=site.url, tickets=["T-1.md"])
    project.write(
        "T-1.md",
        "---\nagentqa: {tools: [http]}\n---\n## Acceptance criteria\n- AC1: Ada is known\n- AC2: She has a name\n",
    )
    steps = (
        "http.request('POST', '/login')",
        "http.request('GET', '/me', headers={'Authorization': 'Bearer {{hidden.access_token}}'})",
        "http.check(json={'name': 'Ada'})",
    )
    model.evaluator = [judge(effect=False)]
    project.run(model=model.will(prove("AC1", *steps) + prove("AC2", *steps) + submit())).expect(0, passed=2)
    assert len(model.seen_by("judge")) == 1
    assert token not in json.dumps(model.requests)


def test_a_single_trial_gets_a_second_look_and_the_evaluator_an_uncut_receipt(project, app, model):
    project.write("trial.toml", TRIAL)
    app.notes += [f"Filler number {number} of many" for number in range(25)]

    def after_reading(request):
        assert "Filler number 24" in text_of({"messages": request["messages"][-1:]})
        return judge(answer="insufficient", reason="Nothing shows the note.")(request)

    model.evaluator = [judge(answer="read_more", receipt="r1"), after_reading, judge()]
    run = project.run(model=model.will(fly("check(text='Alpha')"), fly(*ADD, LISTED))).expect(0, passed=1)
    assert "1: Nothing shows the note." in model.seen_by("pilot")[1]
    assert run.trial["usage"]["model_calls"] == 5


def test_criteria_that_share_a_server_cannot_rest_on_each_others_data(project, site, model):
    names = []
    site["POST /names"] = lambda request: names.append(request.json["name"]) or {"saved": True}
    site["/names"] = lambda request: {"names": names}
    project.configure(url=site.url, tickets=["T-1.md"], rehearse=True)
    criteria = "".join(f"- AC{number}: Name number {number} is listed\n" for number in (1, 2, 3))
    project.write("T-1.md", f"---\nagentqa: {{tools: [http]}}\n---\n## Acceptance criteria\n{criteria}")
    read, add = "http.request('GET', '/names')", "http.request('POST', '/names', json={'name': 'Al {{unique}}'})"
    steps = (read, add, read, "http.check(text='Al {{unique}}')")
    model.will(
        act(add),
        lambda request: (
            prove("AC1", read, f"http.check(text={names[0]!r})")
            + prove("AC2", *steps)
            + prove("AC3", *steps)
            + submit()
        ),
        prove("AC1", *steps, restart=True) + submit(),
    )
    project.run(model=model).expect(0, passed=3)
    handed_back = model.seen_by("pilot")[2]
    assert "That names another session's data" in handed_back
    assert "Done: AC2, AC3" in handed_back
    calls = [call for message in model.requests[2]["messages"] for call in message.get("tool_calls", ())]
    assert [json.loads(call["function"]["arguments"]).get("criterion") for call in calls] == [None, "AC1", None]
    names.clear()
    project.run("-k", "AC1 or AC3").expect(0, passed=2)


def test_each_criterion_has_a_workspace_of_its_own(project, model):
    project.write("notes", '#!/bin/sh\n[ -n "$1" ] && echo "$1" >> notes.db || cat notes.db\n').chmod(0o755)
    project.write("notes.db", "Alpha\n")
    project.configure(commands=["./notes"], tickets=["T-1.md"], rehearse=True)
    project.write("T-1.md", "## Acceptance criteria\n- AC1: Beta can be added\n- AC2: Beta is there at first\n")
    read, add, listed = "shell.run(['./notes'])", "shell.run(['./notes', 'Beta'])", "shell.check(text='Beta')"
    model.will(act(add), prove("AC1", read, add, read, listed) + prove("AC2", read, listed) + submit())
    run = project.run(model=model).expect(1, passed=1, failed=1)
    assert [trial["verdict"] for trial in run.report["trials"]] == ["PASS", "FAIL"]
    assert len(model.requests) == 3


def test_a_second_look_says_what_to_do_and_is_not_taken_when_nothing_would_help(project, site, model):
    site["/me"] = {"name": "Ada"}
    project.configure(url=site.url, tickets=["T-1.md"])
    criteria = "- AC1: She is known\n- AC2: She has a name\n- AC3: It is short\n"
    project.write("T-1.md", f"---\nagentqa: {{tools: [http]}}\n---\n## Acceptance criteria\n{criteria}")
    steps = ("http.request('GET', '/me')", "http.check(json={'name': 'Ada'})")

    def unsure(request):
        _, second, third = entries = judge(effect=False)(request)["criteria"]
        second |= {"confidence": 0.5, "to_do": "Check the status too."}
        third |= {"confidence": 0.5, "to_do": ""}
        return {"criteria": entries}

    model.evaluator = [unsure, judge(effect=False)]
    model.will(
        prove("AC1", *steps) + prove("AC2", *steps) + prove("AC3", *steps, "http.check(status=200)") + prove("AC9"),
        submit(),
        prove("AC2", "http.request('GET', '/me')"),
        prove("AC2", "http.check(json={'name': 'Ada'})"),
        prove("AC2", "http.check(status=200)") + submit(),
    )
    project.run(model=model).expect(0, passed=2, xfailed=1)
    assert ["your last turn" in seen for seen in model.seen_by("pilot")[2:]] == [False, False, True]
    asked = model.seen_by("pilot")[2].partition("The judge needs more:")[2]
    assert "Check the status too." in asked
    assert "AC3" not in asked


@pytest.mark.slow
def test_a_single_trial_can_ask_for_more_help_and_begin_a_new_session(project, site, model):
    site[
        "/"
    ] = """<button onclick="localStorage.name = 'Ada'; document.cookie = 'seen=1'; location.reload()">Join</button>
    <p id=who></p><script>who.textContent = `${localStorage.name ?? 'Nobody'} is ${document.cookie || 'new'}`</script>"""
    project.configure(url=site.url)
    project.write("trial.toml", '[[scenario]]\nname = "join"\ncriteria = ["Only her own browser knows her"]')
    model.will(
        [*act("click('button \"Join\"')"), ("more_help", {})],
        fly(
            *("open(new='tab')", "check(text='Ada is seen')", "open(new='session')", "check(text='Nobody is new')"),
        ),
    )
    model.evaluator = [judge(effect=False)]
    project.run("--agent-qa-trace=off", model=model).expect(0, passed=1)
    assert ['open(new="session")' in told for told in model.seen_by("pilot")] == [False, True]
    assert project.run("--agent-qa-trace=off").expect(0, passed=1).trial["mode"] == "replay"
