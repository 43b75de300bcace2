"""A run folder that an earlier release wrote still opens and verifies. Never regenerate it."""

import json
import shutil
from pathlib import Path

from click.testing import CliRunner

from pytest_agentqa.cli import main
from pytest_agentqa.reports.evidence import CASE_FILE, StoredCase
from pytest_agentqa.reports.runs import read_stored
from pytest_agentqa.reports.viewer.run_reader import RunReader

RUN = Path(__file__).parents[1] / "projects/run_of_8312898/run"
VERDICTS = {"trial.toml::status": "PASS", "trial.toml::total": "FAIL"}


def agentqa(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_it_verifies_until_a_receipt_is_altered(tmp_path):
    done = agentqa("verify", RUN)
    assert (done.exit_code, "is intact" in done.output) == (0, True), done.output

    copy = shutil.copytree(RUN, tmp_path / "run")
    (receipts,) = copy.glob("trials/*total*/receipts.jsonl")
    receipts.write_text(receipts.read_text().replace("70.00", "77.00"))
    done = agentqa("verify", copy)
    assert (done.exit_code, "was altered" in done.output) == (1, True), done.output


def test_status_shows_its_verdicts():
    status = json.loads(agentqa("status", "--json", RUN).output)
    assert (status["state"], status["verdict"]) == ("finished", "FAIL")
    assert {trial["id"]: trial["verdict"] for trial in status["trials"]} == VERDICTS


def test_the_viewer_shows_its_steps_and_evidence():
    summary, (failed, passed) = RunReader(RUN).read()
    assert summary["title"] == "1 of 2 trials failed"
    assert [step["status"] for step in failed["steps"]] == ["done", "failed"]
    assert [step["status"] for step in passed["steps"]] == ["done", "done"]
    assert failed["criteria"][0]["grounds"][0] == (
        "Failed",
        'The answer: expected 77.00. Found: no match in: {"total": "70.00"}',
    )
    assert "70.00" in failed["steps"][1]["observed"]


def test_its_cases_can_be_read_for_agentqa_evaluate():
    assert {read_stored(path, StoredCase).id for path in RUN.glob(f"trials/*/{CASE_FILE}")} == set(VERDICTS)
