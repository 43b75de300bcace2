"""Recordings that a real model made: the demo's, and those against Django's admin."""

import shutil
from pathlib import Path

import pytest

from pytest_agentqa import demo

ADMIN = {"ADMIN_PASSWORD": "not-the-one-that-was-flown"}


@pytest.fixture
def admin(project):
    shutil.copytree((Path(__file__).parents[1] / "projects") / "django_admin", project.root, dirs_exist_ok=True)
    return project


def verdicts(run):
    return {each["id"].partition("::")[2]: each["verdict"] for each in run.report["trials"]}


@pytest.mark.slow
def test_the_admin_replays(admin):
    run = admin.run(env=ADMIN).expect(0, passed=5)
    assert {(each["mode"], each["usage"]["model_calls"]) for each in run.report["trials"]} == {("replay", 0)}


@pytest.mark.slow
def test_the_admin_fails_when_saving_is_broken(admin):
    run = admin.run(env=ADMIN | {"BREAK_SAVING": "1", "AGENTQA_WAIT": "0.3"}).expect(1, passed=1, failed=4)
    assert [verdicts(run)[name] for name in ("add_user", "edit_user", "delete_group")] == ["FAIL"] * 3


@pytest.mark.parametrize("runs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_the_demo_runs_with_no_key_and_again_on_the_same_database(project, tmp_path, runs):
    for _ in range(runs):
        done = project.agentqa("demo", tmp_path / "shop", env={"AGENTQA_URL": "http://127.0.0.1:1"})
        assert done.returncode == 0, done.stdout
        assert "PASS; no model calls" in done.stdout


@pytest.mark.parametrize("name", demo.bugs())
@pytest.mark.slow
def test_each_planted_bug_fails_its_trial(project, tmp_path, name):
    project.root = tmp_path / "shop"
    demo.write(project.root, name)
    run = project.run(f"trial.toml::{demo.bugs()[name].scenario}", env={"AGENTQA_WAIT": "0.3"}).expect(1, failed=1)
    assert run.trial["usage"]["model_calls"] == 0
    assert ("server.log, ends:" in run.output) == (name == "server-error")
