"""A run harms none of the user's files, and loses none of its own."""

import json
import shutil
from pathlib import Path

import pytest
from dulwich.ignore import IgnoreFilterManager
from dulwich.repo import Repo

from pytest_agentqa.reports.evidence import alterations
from pytest_agentqa.reports.runs import find_run

PROJECTS = Path(__file__).parents[1] / "projects"


@pytest.fixture(autouse=True)
def checked(project, site):
    site["/total"] = "Right"
    project.configure(url=site.url)
    shutil.copy(PROJECTS / "checks_total/test_it.py", project.root)


def seen_by_git(folder):
    with Repo.init(folder.parent) as repo:
        ignoring = IgnoreFilterManager.from_repo(repo)
    shutil.rmtree(folder.parent / ".git")
    files = (path.relative_to(folder.parent).as_posix() for path in folder.rglob("*") if path.is_file())
    return {name for name in files if not ignoring.is_ignored(name)}


def test_out_with_files_of_the_users(project):
    own = {"qa/report.md": "mine", "qa/.gitignore": "*.tmp", "qa/run.json": "{}", "qa/.agent/notes": "mine"}
    for name, text in own.items():
        project.write(name, text)
    folder = project.root / "qa"
    mode = folder.stat().st_mode
    for _ in range(2):
        assert "qa/agentqa-run/report.html" in project.run("--agent-qa-out=qa").expect(0, passed=1).output
    assert {name: (project.root / name).read_text() for name in seen_by_git(folder)} == own
    assert (folder.stat().st_mode, (folder / "agentqa-run").stat().st_mode & 0o777) == (mode, 0o700)
    assert alterations(find_run(project.root, str(folder))) == []


def test_an_empty_out_is_used_and_used_again(project):
    folder = project.root / "qa"
    folder.mkdir()
    project.write("conftest.py", "def pytest_agentqa_reports(): return {'own.txt': lambda run, folder: run.id}")
    project.run("--agent-qa-out=qa").expect(0, passed=1)
    assert folder.stat().st_mode & 0o777 == 0o700 and not seen_by_git(folder)
    first = (folder / "own.txt").read_text()
    project.write("qa/notes.md", "mine")
    project.write("qa/.gitignore", "*\n")  # As an earlier release left it.
    project.run("--agent-qa-out=qa").expect(0, passed=1)
    assert (folder / "own.txt").read_text() != first and seen_by_git(folder) == {"qa/notes.md"}


@pytest.mark.parametrize("workers", [[], ["-p", "xdist", "-n1"]])
def test_each_attempt_keeps_its_evidence(project, site, workers):
    answers = iter(["Wrong once", "Wrong twice " * 2000])
    site["/total"] = lambda request: next(answers, "Right")
    run = project.run("-p", "rerunfailures", "--reruns=2", *workers).expect(0, passed=1)

    first, second = (run.folder / folder for folder in run.trial["details"]["earlier_attempts"])
    assert "Wrong once" in (first / "receipts.jsonl").read_text()
    assert json.loads((second / "result.json").read_text())["verdict"] == "FAIL"
    assert run.output.count("An earlier attempt was FAIL") == len(run.trial["notes"]) == 2
    stored = find_run(project.root, str(run.folder))
    assert alterations(stored) == []
    next(second.glob("artifacts/*")).write_text("Right")
    assert "was altered" in alterations(stored)[0]
