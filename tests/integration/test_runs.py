"""agentqa status, cancel, evaluate and verify."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from support.model import act, fly, judge, submit
from support.servers import Response

from pytest_agentqa.cli import main

TRIAL = '[[scenario]]\nname = "{}"\ntools = ["http"]\ncriteria = ["The page says up to {{{{unique}}}}"]\n'
STEPS = ("http.request('GET', '/')", "http.check(text='up')")


@pytest.fixture
def agentqa(project, site, monkeypatch):
    site["/"] = "<h1>up</h1>"
    project.configure(url=site.url)
    project.write("trial.toml", TRIAL.format("up"))
    monkeypatch.chdir(project.root)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_status_and_cancel(project, model, agentqa):
    assert "There is no run" in agentqa("status").output
    project.write("trial.toml", "".join(map(TRIAL.format, ["first", "second", "third"])))
    waiting, released = threading.Event(), threading.Event()
    model.will(fly(*STEPS), act(STEPS[0]), lambda request: waiting.set() or (released.wait(60) and submit()))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(project.run, model=model)
        try:
            assert waiting.wait(60)
            status = agentqa("status").output
            assert "still under way" in agentqa("verify").output
            assert "Cancelled" in agentqa("cancel").output
        finally:
            released.set()
    assert "1 of 3 trials done" in status
    assert "RUNNING      trial.toml::second - r1 http.request" in status
    run = running.result()
    assert run.status == 2
    assert len(run.receipts(run.report["trials"][1])) == 1
    after = json.loads(agentqa("status", "--json", run.report["id"]).output)
    assert (after["state"], [trial["verdict"] for trial in after["trials"]]) == (
        "interrupted",
        ["PASS", "NOT_VERIFIED"],
    )
    assert "No run is under way" in agentqa("cancel").output
    assert agentqa("verify").exit_code == 0


def test_verify_finds_each_alteration(project, site, model, agentqa, tmp_path):
    site["/"] = "<h1>up</h1>" + "é filler " * 5000
    run = project.run(model=model.will(fly(*STEPS))).expect(passed=1)
    assert "is intact" in agentqa("verify", run.report["id"][-6:]).output
    receipts, artifact = (
        f"{run.trial['folder']}/{name}" for name in ("receipts.jsonl", run.trial["artifacts"][0]["path"])
    )
    alterations = [
        (receipts, lambda text: text.replace("up", "on"), "the receipt r2 was altered"),
        (receipts, lambda text: text.split("\n", 1)[1], "the receipt before r2 was removed"),
        (receipts, lambda text: text.split("\n", 1)[0] + "\n", "the receipt that ended the chain is gone"),
        (receipts, lambda text: "junk\n", "no longer a receipt"),
        (artifact, lambda text: text + "!", "was altered"),
        ("report.json", lambda text: text.replace("PASS", "FAIL"), "report.json: it was altered"),
        (
            f"{run.trial['folder']}/case.json",
            lambda text: text.replace("says up", "loads"),
            "case.json: it was altered",
        ),
    ]
    for at, (name, alter, message) in enumerate(alterations):
        copy = shutil.copytree(run.folder, tmp_path / f"copy{at}")
        (copy / name).write_text(alter((copy / name).read_text()))
        done = agentqa("verify", copy)
        assert (done.exit_code, message in done.output) == (1, True), done.output


@pytest.mark.slow
def test_evaluate_clears_only_the_evaluators_own_failure(project, site, model, agentqa):
    project.configure(secrets=["PIN"])
    project.write(
        "trial.toml", TRIAL.format("up") + 'business_context = "The PIN is canary-4711"\n' + TRIAL.format("vetoed")
    )
    project.write("conftest.py", "def pytest_agentqa_after_trial(item): assert item.name != 'vetoed'")
    model.evaluator = [Response("{}", 400)]
    run = project.run(model=model.will(fly(*STEPS), fly(*STEPS)), env={"PIN": "canary-4711"}).expect(error=1, failed=1)
    assert not [path for path in run.folder.rglob("*") if path.is_file() and b"canary-4711" in path.read_bytes()]

    model.evaluator, model.requests[:] = [judge()], []
    site.close()
    done = project.agentqa("evaluate", env=model.environment)
    assert "NOT_VERIFIED trial.toml::up" in done.stdout, done.stderr
    assert "evaluation 1 by openai/judge: PASS" in done.stdout
    assert "evaluation 1: FAIL Not judged again" in done.stdout
    assert (done.returncode, [request["model"] for request in model.requests]) == (1, ["judge"])
    assert "evaluation 1 by openai/judge: PASS" in agentqa("status").output
    assert agentqa("verify").exit_code == 0


def test_evaluate_does_not_pass_a_run_that_stopped_early(project, model, agentqa):
    project.write(
        "first.trial.toml", '[[scenario]]\nname = "up"\ntools = "http"\ncriteria = {text = "Up", evaluator = "checks"}'
    )
    project.write("test_between.py", "def test_it(): assert 0")
    project.run("-x", model=model.will(fly(*STEPS))).expect(passed=1, failed=1)
    done = project.agentqa("evaluate")
    assert "Evaluation 1: 1 PASS" in done.stdout
    assert (done.returncode, "no evidence for 1 trial" in done.stderr) == (1, True), done.stderr


@pytest.mark.slow
def test_evaluate_does_not_wash_out_a_failure_and_refuses_changed_code(project, model, agentqa):
    project.write("app.py", "1")
    model.evaluator = [judge(answer="contradicts"), judge()]
    project.run(model=model.will(fly(*STEPS))).expect(failed=1)
    done = project.agentqa("evaluate", env=model.environment)
    assert (done.returncode, "judged FAIL before" in done.stderr) == (1, True), done.stderr
    project.write("app.py", "2")
    done = project.agentqa("evaluate", env=model.environment)
    assert "app.py changed since the run" in done.stderr
    assert len(model.seen_by("judge")) == 2


@pytest.mark.slow
def test_old_runs_go_only_when_asked(project, app):
    project.write("trial.toml", '[[scenario]]\nname = "later"\npending = true\n')
    elsewhere = project.run().folder

    def run_and_list():
        project.run("--agent-qa", flag=False)
        return sorted(project.root.glob(".agentqa/runs/*"), key=lambda folder: (folder / "run.json").stat().st_mtime)

    *_, three = (run_and_list() for _ in range(3))
    assert len(three) == 3
    project.configure(keep_runs=3)
    kept = run_and_list()
    assert kept[:2] == three[1:]
    assert len(kept) == 3
    assert project.agentqa("prune", "--runs", "--keep=1").stdout.count("Removed") == 2
    assert list(project.root.glob(".agentqa/runs/*")) == kept[2:]
    assert (elsewhere / "run.json").exists()
