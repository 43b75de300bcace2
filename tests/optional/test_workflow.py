"""The job that `agentqa init --ci` writes, run step by step in a clean clone: `tox -e workflow`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.model import fly
from support.repositories import commit, git, write

from pytest_agentqa.cli.scaffold.plan import WORKFLOW

PROJECTS = Path(__file__).parents[1] / "projects/workflow"
LOCKING = {"uv": ["uv", "lock"], "poetry": ["poetry", "lock"], "requirements": None}


def succeed(command, folder, environment=None):
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    succeed(["pipx", "run", "uv", "build", "--wheel", "--out-dir", folder], Path(__file__).parents[2])
    return next(folder.glob("*.whl"))


def run_steps(steps, clone, runner, environment):
    """As a runner does: each in its own shell, with what the earlier ones added to GITHUB_PATH and GITHUB_ENV."""
    files = {name: runner / name for name in ("GITHUB_PATH", "GITHUB_ENV", "GITHUB_STEP_SUMMARY")}
    write(runner, dict.fromkeys(files, ""))
    environment = environment | {name: str(path) for name, path in files.items()} | {"RUNNER_TEMP": str(runner)}
    for script in [step["run"] for step in steps if "run" in step]:
        added = dict(line.split("=", 1) for line in files["GITHUB_ENV"].read_text().splitlines())
        path = os.pathsep.join([*files["GITHUB_PATH"].read_text().splitlines(), environment["PATH"]])
        succeed(["bash", "-e", "-c", script], clone, environment | added | {"PATH": path})
    return files["GITHUB_STEP_SUMMARY"].read_text()


@pytest.mark.parametrize("manager", LOCKING)
def test_the_job_passes_in_a_clean_clone(project, model, wheel, tmp_path, manager):
    (project.root / "pyproject.toml").unlink()
    for part in ("app", manager):
        shutil.copytree(PROJECTS / part, project.root, dirs_exist_ok=True)
    if LOCKING[manager]:
        succeed(["pipx", "run", *LOCKING[manager]], project.root)
    assert project.agentqa("init", "--ci", "--no-skill").returncode == 0
    project.run("trial.toml", model=model.will(fly("check(text='Open for business')"))).expect(0, passed=1)
    commit(project.root, {f"vendor/{wheel.name}": wheel.read_bytes()})
    git(tmp_path, "clone", project.root, "clone")

    succeed(["actionlint"], tmp_path / "clone")
    steps = yaml.safe_load((tmp_path / "clone" / WORKFLOW).read_text())["jobs"]["replay"]["steps"]
    assert steps[1]["with"]["python-version"] == "{}.{}".format(*sys.version_info)
    environment = project.environment | {"CI": "true", "PLUGIN_SOURCE": f"vendor/{wheel.name}"}
    environment.pop("PYTHONPATH")
    assert "1 PASS" in run_steps(steps, tmp_path / "clone", tmp_path / "runner", environment)
