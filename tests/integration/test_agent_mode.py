"""A coding agent answers as the model, through `agentqa next` and `agentqa answer`."""

import json
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.notes_app import ADD, LISTED, TRIAL

from pytest_agentqa.cli import main
from pytest_agentqa.llm.agent.mailbox import Mailbox, Question
from pytest_agentqa.llm.meter import TALLY_FILE

PROJECTS = Path(__file__).parents[1] / "projects"

PILOT = Question(conversation=1, turn=1, role="pilot", rules="", earlier="", news="", tools=("act", "submit_verdict"))


@pytest.fixture
def agentqa(project, monkeypatch):
    monkeypatch.chdir(project.root)

    def run(*arguments, answer=None, status=0):
        done = CliRunner().invoke(main, arguments, input=answer, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

    return run


def request_in(output):
    return re.search(r"^agentqa answer (\S+)", output, re.MULTILINE)[1]


def judgment(dossier):
    receipt, quote = re.findall(r"^(r\d+) check.*\n (.*)", dossier, re.MULTILINE)[-1]
    entry = {"id": "1", "reason": "It is listed.", "answer": "supports", "confidence": 0.9, "receipt": receipt}
    return json.dumps(
        {"criteria": [entry | {"quote": quote, "effect": True, "covered": True, "to_do": "", "set_aside": []}]}
    )


def test_an_agent_pilots_a_fresh_context_judges_and_the_proof_replays(project, app, agentqa):
    project.write("trial.toml", TRIAL + TRIAL.replace('"add"', '"again"'))
    project.configure(secrets=["NOTE_KEY"], agent_timeout=40, budget_usd=0)
    app.extra = "<p>hunter2-secret</p>"
    with ThreadPoolExecutor() as pool:
        running = pool.submit(project.run, "--agent-qa-model=agent", env={"NOTE_KEY": "hunter2-secret"})

        first = agentqa("next")
        assert all(part in first for part in ["You test a product", "submit_verdict(", "Gamma", 'heading "Notes"'])
        assert "hunter2" not in first
        assert agentqa("next") == first
        assert "nothing more for the evaluator" in agentqa("next", "--evaluator")
        assert "Line 1" in agentqa("answer", request_in(first), answer="I would click Save", status=1)

        second = agentqa("answer", request_in(first), "--by", "Wright", answer="\n".join([*ADD, "screenshot()"]))
        assert "You test a product" not in second and "Criteria" not in second and "sent POST /add" in second
        assert Path(re.search(r"look at it\): (.*)", second)[1]).read_bytes().startswith(b"\x89PNG")
        assert all(part in agentqa("next", "--full") for part in ["You test a product", "Criteria", "You answered"])
        assert "is not waiting" in agentqa("answer", request_in(first), "reload()", status=1)

        handover = agentqa("answer", request_in(second), answer=f"{LISTED}\nsubmit_verdict(verdict='Marvellous')")
        assert "agentqa next --evaluator" in handover and "Receipts" not in handover
        dossier = agentqa("next", "--evaluator")
        assert "You judge" in dossier and "Marvellous" not in dossier
        assert "'id' is a required" in agentqa("answer", request_in(dossier), '{"criteria": [{}]}', status=1)
        done = agentqa("answer", request_in(dossier), "--by=Solon", answer=f"```json\n{judgment(dossier)}\n```")
        assert "nothing more for the evaluator" in done

        again = agentqa("next")
        assert "The rules are as before" in again and "You test a product" not in again and "Criteria" in again
        agentqa("answer", request_in(again), answer="\n".join([*ADD, LISTED, "submit_verdict()"]))
        dossier = agentqa("next", "--evaluator")
        assert "You judge" in dossier
        ending = agentqa("answer", request_in(dossier), "--same-context", answer=judgment(dossier))
        assert "The run has ended: PASS" in ending
        run = running.result().expect(0, passed=2)

    one, two = run.report["trials"]
    assert one["models"] == {"pilot": "agent (Wright)", "evaluator": "agent (Solon)"}
    assert two["models"]["evaluator"] == "agent (in the pilot's context)"
    assert (one["usage"]["model_calls"], one["usage"]["cost_usd"], one["usage"]["unpriced_calls"]) == (3, 0, 0)
    assert [trial["mode"] for trial in project.run().expect(0, passed=2).report["trials"]] == ["replay"] * 2


def test_waiting_has_its_own_limit_and_is_not_the_trials_time(project, agentqa):
    shutil.copy(PROJECTS / "lamp_toolset/conftest.py", project.root)
    scenario = '[[scenario]]\nname = "{}"\ntasks = "Switch it"\ntools = "lamp"\ntime_budget_seconds = 1\n'
    project.write("trial.toml", "".join(map(scenario.format, ["one", "two"])))
    project.configure(agent_timeout=2.5, model="agent")
    reused = Mailbox(project.root / "out")
    reused.ask(PILOT.but(conversation=0, news="Left by a killed run"))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(project.run, "--agent-qa-out=out")
        first = agentqa("next")
        time.sleep(1.1)
        assert "click" in agentqa("answer", request_in(first), "lamp.switch()")
        run = running.result().expect(1, error=2)
    assert "have it run `agentqa next`" in run.output
    ending = agentqa("next", "--wait=0")
    assert "The run has ended: NOT_VERIFIED" in ending and ending.count('"agent_timeout"') == 2
    assert reused.waiting() == []
    assert "Name an evaluator with --model" in agentqa("analyze", status=1)


def test_with_no_run_it_says_how_to_start_one(agentqa):
    assert "--agent-qa-model=agent" in agentqa("next", "--wait=0", status=1)
    assert "not the id of a request" in agentqa("answer", "7", "reload()", status=1)


@pytest.mark.slow
def test_all_the_stages_of_a_discovery_are_one_run_to_the_agent_and_to_the_cap(project, app, agentqa):
    project.configure(budget_tokens=500_000)
    planned = "trial(feature='notes', name='add', criterion='Gamma {{unique}} is listed', source='observed')"
    opinion = {"id": "t1", "reason": "", "answer": "fine", "title": "", "same_as": ""}
    with ThreadPoolExecutor() as pool:
        running = pool.submit(project.warm_agentqa, "discover", "--model=agent", "--most=1", seconds=300)
        while not list(project.root.glob(".agentqa/runs/*/run.json")) and not running.done():
            time.sleep(0.1)
        request = agentqa("next", "--wait=200")
        for answer in (f"{planned}\nfinish()", "\n".join([*ADD, "check(text='Gamma {{unique}}')", "submit_verdict()"])):
            request = agentqa("answer", request_in(request), "--wait=200", answer=answer)
        request = agentqa("next", "--evaluator")
        for answer in (judgment(request).replace('"id": "1"', '"id": "add"'), json.dumps({"trials": [opinion]})):
            request = agentqa("answer", request_in(request), "--wait=200", answer=answer)
        assert "The run has ended.\nProven and recorded (1)" in request
        assert running.result().status == 0
    (folder,) = project.root.glob(".agentqa/runs/*")
    usage = json.loads((folder / "discovery.json").read_text())["usage"]
    assert usage["model_calls"] == 4
    assert json.loads((folder / TALLY_FILE).read_text())["tokens"] == usage["input_tokens"] + usage["output_tokens"]
