"""`agentqa doctor`."""

import asyncio
import re

import pytest
from support.notes_app import TRIAL
from support.servers import Response

from pytest_agentqa.cli.doctor import check_models
from pytest_agentqa.core.settings import Settings


def findings(done):
    return {
        subject.strip(): (state, text)
        for state, subject, text in re.findall(r"(?m)^(ok|note|FAIL) +(\w+(?: \w+)?) +(.*)", done.stdout)
    }


def test_it_opens_the_app_as_each_persona_and_runs_no_trial(project, app, site):
    project.write("trial.toml", TRIAL)
    project.write("test_other.py", "def test_other(): open('ran', 'w')")
    project.configure(model="agent", secrets=["UNSET_PASSWORD"])
    site["/me"] = lambda request: (
        "<h1>Hello, Ann</h1>" if request.headers.get("X-Key") == "good-key" else Response("No", 403)
    )
    personas = {name: {"headers": {"X-Key": f"{name}-key"}, "verify_url": "/me"} for name in ("good", "bad")}
    project.configure(pytest='addopts = "-n 2 -k other"', personas=personas, fresh_db=True, reset="touch ran")
    done = project.agentqa("doctor")
    found = findings(done)
    assert {subject: state for subject, (state, _) in found.items()} == {
        "settings": "ok",
        "secrets": "FAIL",
        "browser": "ok",
        "trials": "ok",
        "app": "ok",
        "persona good": "ok",
        "persona bad": "FAIL",
        "pilot": "ok",
        "evaluator": "ok",
    }, done.stdout + done.stderr
    assert done.returncode == 1
    assert not (project.root / "ran").exists()


def test_it_says_how_to_fix_a_browser_and_a_trial_file(project):
    project.write("trial.toml", TRIAL + "max_step = 3")
    project.configure(browser=str(project.root / "no-such-browser"))
    found = findings(project.agentqa("doctor"))
    assert found["browser"][0] == "FAIL" and "agentqa install-browser" in found["browser"][1]
    assert found["trials"][0] == "FAIL" and 'Did you mean "max_steps"' in found["trials"][1]
    assert found["model"][0] == "note"


@pytest.mark.parametrize(
    ("pilot", "evaluator", "states"),
    [
        ([[("ping", {"word": "here"})], "Done.", "Green."], [{"sum": 5}, "green"], ["ok", "ok", "ok", "ok"]),
        ([[("ping", {"word": "here"})], Response("{}", 400), "Green."], [{"sum": 5}], ["FAIL", "ok", "ok", "note"]),
        (["Here!", "I see no image."], ["five"], ["FAIL", "note", "FAIL", "note"]),
        ([Response('{"error": {"message": "bad key"}}', 401)], [{"sum": 5}], ["FAIL", "ok", "note"]),
    ],
)
def test_it_tries_tool_calls_json_and_vision(model, pilot, evaluator, states):
    model.will(*pilot).evaluator = list(evaluator)
    settings = Settings(model="openai/pilot", evaluator_model="openai/judge")
    assert [finding.state for finding in asyncio.run(check_models(settings, model.environment))] == states


def test_an_evaluator_is_tried_though_there_is_no_pilot():
    found = asyncio.run(check_models(Settings(evaluator_model="agent"), {}))
    assert [(finding.subject, finding.state) for finding in found] == [("model", "note"), ("evaluator", "ok")]
