"""A trial is flown, proven, recorded and replayed."""

import json

import pytest
from support.flights import fly_and_heal
from support.model import act, fly, submit
from support.notes_app import ADD, LISTED, TRIAL
from support.provider_mocks import provider_fixture as provider_fixture
from support.provider_rules import RULES


def test_a_flight_passes_and_is_recorded(project, app, model):
    project.write("trial.toml", TRIAL)
    run = project.run(model=model.will(fly(*ADD, LISTED))).expect(0, passed=1)

    trial = run.trial
    assert (run.report["schema_version"], run.report["verdict"]) == (1, "PASS")
    assert (trial["id"], trial["verdict"], trial["mode"]) == ("trial.toml::add", "PASS", "live")
    assert trial["usage"]["model_calls"] == 2
    assert trial["criteria"][0]["receipts"] == ["r4"]
    assert json.loads((run.folder / trial["folder"] / "result.json").read_text()) == trial
    assert run.folder.stat().st_mode & 0o777 == 0o700
    assert app.notes[-1].startswith("Gamma q")
    assert "waiting for the pilot" in run.output
    assert "1 PASS; 2 model calls" in run.output

    (path,) = project.recordings
    assert path.relative_to(project.root).as_posix() == "__recordings__/trial.toml/add.json"
    steps = json.loads(path.read_text())["steps"]
    assert [step.pop("facts", {}).get("name") for step in steps][:2] == [None, "title"]
    assert steps == [
        {"do": "open"},
        {"do": "fill", "target": 'textbox "Title"', "value": "Gamma {{unique}}"},
        {
            "do": "click",
            "target": 'button "Save"',
            "sends": ["POST /add"],
            "carries": ["Gamma {{unique}}"],
            "redirects": "/",
        },
        {
            "do": "check",
            "target": "main >> listitem",
            "text": "Gamma {{unique}}",
            "where": {"whole": True},
            "criterion": "1",
            "must_change": True,
        },
    ]


def test_a_replay_needs_no_model_and_does_not_import_one(project, app, model):
    project.write("trial.toml", TRIAL)
    project.run(model=model.will(fly(*ADD, LISTED))).expect(passed=1)
    model.requests.clear()
    project.write("conftest.py", "import sys\ndef pytest_unconfigure(): print('imported:', 'litellm' in sys.modules)")

    run = project.run(model=model, cold=True).expect(0, passed=1)

    assert "imported: False" in run.output
    assert (run.trial["mode"], run.trial["usage"]["model_calls"], model.requests) == ("replay", 0, [])
    assert len(set(app.notes)) == 4


@pytest.mark.slow
def test_flying_the_same_path_again_gives_no_diff(project, app, model):
    project.write("trial.toml", TRIAL)
    project.run(model=model.will(fly(*ADD, LISTED))).expect(passed=1)
    first = project.recordings[0].read_bytes()
    stumbling = model.will(act("click('button \"Nope\"')"), act("snapshot()", "find('Beta')", *ADD, LISTED), submit())
    project.run("--agent-qa-mode=live", model=stumbling).expect(passed=1)
    assert project.recordings[0].read_bytes() == first


def test_a_failure_reads_well_in_junit_alone(project, app, model):
    project.write("trial.toml", TRIAL)
    app.saves = False
    run = project.run(model=model.will(act(*ADD, LISTED), submit())).expect(1, failed=1)

    (case,) = run.junit
    text = case.result[0].text
    for part in ["FAIL", "asked:    Gamma {{unique}} is listed", "failed:   ", 'Click the "Save" button']:
        assert part in text
    assert "Rerun: pytest --agent-qa trial.toml::add" in text
    properties = {each.get("name"): each.get("value") for each in case._elem.iter("property")}
    assert (properties["agentqa.verdict"], properties["agentqa.mode"], properties["agentqa.cost_usd"]) == (
        "FAIL",
        "live",
        "0",
    )
    assert json.loads((project.root / properties["agentqa.sidecar"]).read_text())["verdict"] == "FAIL"
    assert "failure.jpg" in [each["name"] for each in run.trial["artifacts"]]
    assert project.recordings == []


def test_receipts_are_chained(project, app, model):
    project.write("trial.toml", TRIAL)
    run = project.run(model=model.will(fly(*ADD, LISTED)))
    receipts = run.receipts()
    assert [each.get("previous") for each in receipts] == [None, *(each["hash"] for each in receipts[:-1])]
    assert run.trial["last_receipt"] == receipts[-1]["hash"]
    assert receipts[2]["writes"] == [{"method": "POST", "path": "/add", "status": 303}]


def test_the_evaluator_never_sees_the_pilots_account(project, app, model):
    project.write("trial.toml", TRIAL)
    project.run(model=model.will(act(*ADD, LISTED) + submit(verdict="Trust me, marvellous"))).expect(passed=1)
    assert "marvellous" not in model.seen_by("judge")[0]


@pytest.mark.slow
def test_a_flight_and_a_heal_keep_claudes_thinking(project, app, provider):
    provider.rules = RULES[claude := "anthropic/claude-opus-5-5"]
    fly_and_heal(project, app, provider, claude)
    assert (provider.refusals, len(provider.seen)) == ([], 6)


def test_roles_alternate_and_only_the_latest_view_is_sent_once(project, app, model):
    project.write("trial.toml", TRIAL)
    project.run(model=model.will(act(ADD[0]), "Hm.", act(ADD[1]), fly(LISTED))).expect(passed=1)
    _, second, third, fourth = (each["messages"] for each in model.requests[:4])
    assert [each["role"] for each in fourth] == [
        *("system", "user", "assistant", "tool"),
        *("assistant", "user", "assistant", "tool"),
    ]
    assert third[: len(second)] == second and third[-1]["content"].endswith("The view is unchanged.")
    assert [text.count('heading "Notes"') for text in model.seen_by("pilot")] == [1] * 4
