"""Tickets, missions and contracts as pytest runs them."""

import json
from pathlib import Path

import pytest
from support.model import fly, judge
from support.repositories import commit, git, write
from support.servers import Response

PROJECTS = Path(__file__).parents[1] / "projects"

TICKET = "---\nagentqa: {tools: [http]}\n---\n# Status page\n## Acceptance criteria\n- AC1: The page says up\n## Definition of Done\n- [ ] Reviewed\n"
GET = "http.request('GET', '/')"


def proves(*criteria):
    return fly(GET, *(f"http.check(text='up', criterion='{criterion}')" for criterion in criteria))


@pytest.fixture
def up(site, project):
    site["/"] = "<h1>up</h1>"
    project.configure(url=site.url)
    return site


@pytest.mark.slow
def test_globbed_tickets(project, up, model):
    project.configure(tickets=["tickets/*"])
    path = project.write("tickets/T-1.md", TICKET)
    project.write("tickets/T-2.md", "Status: Backlog\n\n## Acceptance criteria\n- Later")
    project.write("tickets/README.md", "# About tickets")
    run = project.run(model=model.will(proves("AC1"))).expect(0, passed=1, skipped=1)
    assert "1 ticket with no criteria: tickets/README.md" in run.output
    assert "tickets/T-1.md: Definition of Done: 0 of 1 ticked; not: Reviewed" in run.output
    assert [trial["verdict"] for trial in run.report["trials"]] == ["PASS", "PENDING"]
    assert "Status page" in model.seen_by("pilot")[0]

    path.write_text(TICKET.replace("- AC1: The page", "* [x] AC1: The\n  page"))
    run = project.run("-p", "xdist", "-n1").expect(0, passed=1, skipped=1)
    assert "1 ticket with no criteria" in run.output


def test_a_ticket_by_its_branch_runs_alone(project, up, model):
    write(project.root.parent, {"docs/work/PRJ-T315-status.md": TICKET})
    commit(project.root, {"test_other.py": "def test_other(): assert 0", "trial.toml": "broken"})
    git(project.root, "checkout", "-b", "feature/prj-t315-utf-8")
    run = project.run("--agent-qa-ticket", "branch", model=model.will(proves("AC1"))).expect(0, passed=1)
    assert run.trial["id"] == "../docs/work/PRJ-T315-status.md::AC1"
    run = project.run("--agent-qa-ticket=PRJ-T31")
    assert run.status == 4
    assert "The nearest: ../docs/work/PRJ-T315-status.md" in run.output
    (project.root / "link.md").symlink_to(project.root.parent / "docs/work/PRJ-T315-status.md")
    assert "symbolic link" in project.run("--agent-qa-ticket=link.md").output


@pytest.mark.slow
def test_a_mission_names_its_app_and_replays(project, site, model):
    site["/login"] = "<h1>Sign in</h1>"
    project.write("test_other.py", "def test_other(): assert 0")
    mission = f"smoke test {site.url}/login."
    run = project.run("--agent-qa-mission", mission, model=model.will(fly("check(text='Sign in')"))).expect(0, passed=1)
    assert [(criterion["text"], criterion["source"]) for criterion in run.trial["criteria"]] == [
        (mission, "user_request")
    ]
    assert all("This is a smoke test" in model.seen_by(role)[0] for role in ("pilot", "judge"))
    assert project.run("--agent-qa-mission", mission).expect(0, passed=1).trial["mode"] == "replay"
    assert "The pilot says: Done." in run.output
    assert "reproduce" not in project.run("--agent-qa-mission", mission, "--agent-qa-reproduce=gone").trial["rerun"]


def test_two_bugs_in_a_mission_are_two_findings(project, up, model):
    words = {"It is up": "up", "It has a version": "v2", "It has an owner": "Ann"}
    steps = [
        step
        for title, text in words.items()
        for step in (f"mission.case({title!r})", GET, f"http.check(text={text!r})")
    ]
    project.write("contract.json", '{"tools": "http", "criteria": [{"text": "It answers"}]}')
    steps = [step.replace("check(", "check(criterion=['request', 'C1'], ") for step in steps]
    asked = ("--agent-qa-mission", "try the status page", "--agent-qa-contract=contract.json")
    run = project.run(*asked, model=model.will(fly(*steps, "mission.case('Never tried')"))).expect(1, failed=1)
    cases = run.trial["details"]["mission_cases"]
    assert [case["status"] for case in cases] == ["held", "failed", "failed", "undecided"]
    assert "v2" in cases[1]["findings"][0] and "Ann" in cases[2]["findings"][0]
    for report in (run.output, (run.folder / "report.md").read_text()):
        assert "Case 2 failed" in report and "Case 3 failed" in report

    up["/"] = "up v2 Ann"
    project.run(*asked, model=model.will(fly(*steps))).expect(0, passed=1)
    replayed = project.run(*asked).expect(0, passed=1).trial
    assert [(case["title"], case["status"]) for case in replayed["details"]["mission_cases"]] == [
        (title, "held") for title in words
    ]


def test_a_mission_from_the_diff_can_fail_and_never_pass(project, up, model):
    commit(project.root, {"api.py": "old = 1\n"})
    run = project.run("--agent-qa-mission")
    assert (run.status, "There is no trustworthy base" in run.output) == (4, True)

    write(project.root, {"api.py": "new = 1  # API\n", "logo.png": b"\0", ".env": "TOKEN=canary"})
    run = project.run("--agent-qa-mission", model=model.will(proves("I1"))).expect(1, xfailed=1)
    assert [(criterion["source"], criterion["verdict"]) for criterion in run.trial["criteria"]] == [
        ("inferred_from_diff", "PASS")
    ]
    assert "logo.png (binary)" in run.output
    assert "+new = 1" in model.seen_by("pilot")[0]
    assert "canary" not in json.dumps(model.requests)
    assert not project.recordings

    up["/"] = Response("Crashed", 500)
    run = project.run("--agent-qa-mission", model=model.will(proves("I1"))).expect(1, failed=1)
    assert json.loads((run.folder / "changes.json").read_text())["head"] == git(project.root, "rev-parse", "HEAD")


def test_a_contract_keeps_only_the_sources_that_it_can_quote(project, up, model):
    project.write("plan.md", "The page will *say*\nup, always.")
    criteria = [
        {"text": "It says up", "source": "plan", "quote": "page will say up"},
        {"text": "It is quick", "source": "plan", "quote": "it is quick"},
        {"text": "It is pretty", "source": "plan", "quote": "The"},
        {"text": "It is free", "source": "user_request", "quote": "make it free"},
    ]
    contract = {"plan": "plan.md", "tools": ["http"], "criteria": criteria}
    path = project.write("contract.json", json.dumps(contract))
    run = project.run(f"--agent-qa-contract={path}", model=model.will(proves("C1", "C2", "C3", "C4"))).expect(
        0, passed=1
    )
    assert [criterion["source"] for criterion in run.trial["criteria"]] == ["plan", *["inferred_from_diff"] * 3]
    assert "C2 counts as inferred: its quote is not in the plan" in run.output
    assert 'It says up (asked for as: "page will say up")' in model.seen_by("judge")[0]

    project.recordings[0].unlink()
    project.write("docs/T-1.md", TICKET)
    path.write_text(json.dumps(contract | {"criteria": criteria[1:2], "ticket": "T-1"}))
    model.evaluator = [judge()]
    run = project.run(f"--agent-qa-contract={path}", model=model.will(proves("AC1"), proves("C1"))).expect(
        passed=1, xfailed=1
    )
    assert [trial["id"] for trial in run.report["trials"]] == ["docs/T-1.md::AC1", "mission::contract"]


@pytest.mark.parametrize("workers", [[], ["-p", "xdist", "-n1"]])
def test_stale(project, up, workers):
    project.configure(stale_ignore=["made/"])
    files = dict.fromkeys(["shop.db", "app.log", "made/a.js", "app.py", "qa.html"], "1")
    commit(project.root, files | {"test_it.py": (PROJECTS / "edits_files/test_it.py").read_text()})
    run = project.run("--log-file=qa.html", *workers).expect(1, passed=1, xfailed=1, failed=1)
    _, stale, failed = run.report["trials"]
    assert (stale["verdict"], failed["verdict"]) == ("STALE", "FAIL")
    assert stale["summary"].startswith("app.py changed during the run")
    assert "Stale: app.py" in failed["summary"]


def test_a_ticket_that_git_ignores_is_watched_too(project, up, model):
    commit(project.root, {".gitignore": ".notes"})
    path = project.write(".notes/T-1.md", TICKET)
    model.will(lambda request: path.write_text(TICKET + "\n") and proves("AC1"))
    run = project.run(path, model=model).expect(1, xfailed=1)
    assert (run.trial["verdict"], project.recordings) == ("STALE", [])
    assert ".notes/T-1.md changed" in run.trial["summary"]
