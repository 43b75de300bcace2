"""One pilot and one evaluator for a whole ticket, and a second look at what is undecided."""

import json

from support.model import act, fly, judge, submit, text_of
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


def prove(criterion, *steps, **more):
    return [("act", {"criterion": criterion, "steps": list(steps)} | more)]


def test_a_ticket_shares_its_model_calls_and_each_criterion_stands_alone(project, app, model):
    project.configure(tickets=["T-1.md"], rehearse=True)
    project.write("T-1.md", TICKET)
    delete = [
        "click('listitem \"Gamma {{unique}}\" >> button')",
        "check('list', text='Alpha', absent='Gamma {{unique}}')",
    ]
    model.will(
        act("snapshot()", "check(text='Notes')"),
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
    for part in ("only in a criterion's own browser", "That ref is from another browser", "with restart=True"):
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
