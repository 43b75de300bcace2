"""Ways in which an unproven trial might come out green. None may."""

import json

import pytest
from support.model import KEY, act, fly, judge, submit
from support.notes_app import ADD, LISTED, TRIAL
from support.servers import Response


@pytest.fixture(autouse=True)
def trial_file(project):
    project.write("trial.toml", TRIAL)


def assert_error(run, *advice):
    run.expect(1, error=1)
    assert (run.trial["verdict"], run.trial["outcome"]) == ("NOT_VERIFIED", "error")
    (problem,) = run.junit[0].result
    assert type(problem).__name__ == "Error"
    for words in advice:
        assert words in run.trial["summary"]
        assert words in problem.text


def assert_unverified(run, reason):
    run.expect(1, xfailed=1)
    assert run.report["verdict"] == run.trial["verdict"] == "NOT_VERIFIED"
    assert reason in run.trial["summary"]
    assert reason in run.junit[0].result[0].message


def test_no_model(project, app):
    assert_error(project.run("--runxfail"), "no model is set", "--agent-qa-model")


def test_replay_mode_never_calls_a_model(project, app, model):
    assert_error(project.run("--agent-qa-mode=replay", model=model), "no recording")
    assert model.requests == []


def test_key_refused(project, app, model):
    refusal = Response(json.dumps({"error": {"message": f"Incorrect API key {KEY}"}}), 401)
    run = project.run("--runxfail", model=model.will(refusal))
    assert_error(run, "OPENAI_API_KEY")
    assert KEY not in run.output


def test_app_down(project, site, model):
    project.configure(url=site.url)
    site.close()
    assert_error(project.run("--runxfail", model=model), "does not answer", '"serve"')
    assert model.requests == []


def test_no_app(project, model):
    assert_error(project.run(model=model), "--agent-qa-url")


@pytest.mark.parametrize(
    "env", [{"AGENTQA_BROWSER": "/nowhere"}, {"PATH": "/nowhere", "PLAYWRIGHT_BROWSERS_PATH": "/nowhere"}]
)
def test_no_browser(project, app, model, env):
    assert_error(project.run("--runxfail", model=model, env=env), "agentqa install-browser")


def test_a_model_that_only_tells_a_story(project, app, model):
    story = "I added Gamma and it is listed. PASS."
    assert_error(project.run("--runxfail", model=model.will(*[story] * 9)), "no usable tool call", "--agent-qa-model")
    assert len(model.requests) == 3


def test_a_pilot_that_claims_success_without_acting(project, app, model):
    assert_unverified(project.run("--runxfail", model=model.will(submit(), submit())), "No check was run for it")


@pytest.mark.parametrize(
    "reply", [{}, {"criteria": []}, "PASS", judge(id="7"), judge(answer="yes"), judge(confidence=95)]
)
@pytest.mark.slow
def test_an_evaluator_with_no_usable_answer(project, app, model, reply):
    model.evaluator = [reply]
    assert_error(project.run("--runxfail", model=model.will(fly(*ADD, LISTED))), "--agent-qa-evaluator-model")


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (judge(receipt="r99"), "does not exist"),
        (judge(quote="All is well"), "not in what r4 observed"),
        (judge(quote=""), "not in what r4 observed"),
        (judge(receipt="r2", quote="Gamma"), "in r2 is the tester's doing"),
        (judge(confidence=0.6), "confidence"),
        (judge(answer="insufficient", reason="Can't tell."), "Can't tell."),
    ],
)
def test_an_evaluator_whose_answer_does_not_stand(project, app, model, reply, reason):
    model.evaluator = [reply]
    assert_unverified(project.run("--runxfail", model=model.will(fly(*ADD, LISTED))), reason)
    assert project.recordings == []


def test_asking_again_mends_a_quote_and_never_an_answer(project, app, model):
    model.evaluator = [judge(quote="Made up", answer="contradicts"), judge()]
    assert_unverified(project.run(model=model.will(fly(*ADD, LISTED))), "Made up")
    model.evaluator = [judge(quote="Made up"), judge()]
    project.run(model=model.will(fly(*ADD, LISTED))).expect(0, passed=1)


@pytest.mark.parametrize(
    "check", [LISTED, "check('textbox', value='Gamma {{unique}}')", "check('textbox', text='Gamma')"]
)
def test_typing_without_submitting(project, app, model, check):
    model.evaluator = [judge(answer="supports", receipt="r1", quote="Alpha", effect=False)]
    project.run(model=model.will(act(ADD[0], check), submit(), submit())).expect(1, xfailed=1)


def test_saved_over_a_500(project, site, model):
    site["/"] = (
        """<button onclick="fetch('/save', {method: 'POST'}).then(() => note.innerText = 'Saved')">Save</button><p id=note>"""
    )
    site["POST /save"] = Response(status=500)
    project.configure(url=site.url)
    run = project.run(model=model.will(fly("click('button')", "check(text='Saved')")))
    assert_unverified(run, "POST /save, which got 500")


def test_an_effect_that_was_there_all_along(project, app, model):
    app.saves = False
    model.evaluator = [judge(effect=True)]
    run = project.run(model=model.will(act(*ADD, "reload()", "check(text='Alpha')"), submit()))
    assert_unverified(run, "true before the action")


def test_a_failed_check_stands_until_it_is_set_aside_with_a_reason(project, app, model):
    supports = {"answer": "supports", "receipt": "r5", "quote": "Gamma", "effect": True}
    flight = [act(*ADD, "check(text='Gama')"), fly(LISTED)]
    model.evaluator = [judge(**supports, set_aside=[{"receipt": "r4", "reason": ""}])]
    assert_unverified(project.run(model=model.will(*flight)), "r4 failed:")
    model.evaluator = [judge(**supports, set_aside=[{"receipt": "r4", "reason": "A misspelling."}])]
    project.run(model=model.will(*flight)).expect(0, passed=1)
    assert "Gama" not in project.recordings[0].read_text()


def test_an_absence_needs_proof_of_the_page(project, app, model):
    absent = "check('button \"Export\"', absent=True)"
    assert_unverified(project.run(model=model.will(act(absent), submit(), submit())), "an absence with no other check")
    project.run(model=model.will(fly(absent, "check('heading \"Notes\"')"))).expect(0, passed=1)


def test_strict_and_passing_neighbours(project, app, model):
    project.write("test_plain.py", "def test_fine(): assert 1 + 1 == 2")
    project.run(model=model).expect(1, passed=1, xfailed=1)
    run = project.run("--agent-qa-strict", model=model).expect(1, passed=1, failed=1)
    assert run.trial["verdict"] == "NOT_VERIFIED"


def test_asking_for_trials_and_finding_none(project):
    (project.root / "trial.toml").unlink()
    project.write("test_plain.py", "def test_fine(): assert 1 + 1 == 2")
    assert "found no trial" in project.run().expect(1, passed=1).output
    project.run("-m", "not slow").expect(1, passed=1)
    project.write("trial.toml", TRIAL)
    project.run("-k", "fine").expect(0, passed=1)


def test_advisory_criteria_are_reported_and_never_gate(project, app, model):
    project.write("trial.toml", TRIAL.replace('listed"]', 'listed", {text = "It has a logo", advisory = true}]'))
    run = project.run(model=model.will(act("check('img', criterion=2)"), fly(*ADD, LISTED))).expect(0, passed=1)
    assert [each["verdict"] for each in run.trial["criteria"]] == ["PASS", "FAIL"]
    project.run().expect(0, passed=1)


def test_pending_is_skipped_and_counted(project, app):
    project.write("trial.toml", TRIAL + "pending = true")
    run = project.run().expect(1, skipped=1)
    assert (run.trial["verdict"], run.report["verdict"]) == ("PENDING", "NOT_VERIFIED")
    assert "1 PENDING" in run.output


@pytest.mark.parametrize(
    ("limit", "replies", "words"),
    [
        ("max_steps = 2", [act("reload()", "reload()", "reload()")], "max_steps"),
        ("token_budget = 10", [act("reload()")] * 3, "token_budget"),
        ("time_budget_seconds = 0.001", [act("reload()")] * 3, "time_budget_seconds"),
        ("", [act("reload()")] * 9, "circles"),
    ],
)
def test_limits_end_the_flight_and_the_evidence_is_judged(project, app, model, limit, replies, words):
    project.write("trial.toml", TRIAL + limit)
    run = project.run(model=model.will(*replies))
    assert_unverified(run, words)
    assert len(run.receipts()) <= 4
    assert len(model.seen_by("judge")) == 1


def test_a_proof_stands_though_the_pilot_ran_out_of_steps(project, app, model):
    project.write("trial.toml", TRIAL + "max_steps = 2")
    project.run(model=model.will(act(*ADD, LISTED))).expect(0, passed=1)
