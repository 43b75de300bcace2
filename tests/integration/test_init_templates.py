"""The trial.toml and the CI job that `agentqa init` writes, really run."""

import os
import re
import subprocess
import tomllib

import jsonschema
import pytest
import yaml
from click.testing import CliRunner
from support.repositories import write

from pytest_agentqa.cli import main
from pytest_agentqa.cli.scaffold import plan
from pytest_agentqa.cli.schemas import SCHEMAS
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.sources.trial import TrialFiles


def init(root, *options, files=None, status=0):
    write(root, files or {})
    done = CliRunner().invoke(main, ["init", str(root), *options], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def test_the_template_is_no_trial_until_it_is_uncommented(project):
    init(project.root)
    run = project.run()
    assert run.status != 0 and "collected 0 items" in run.output and "error" not in run.output

    path = project.root / "trial.toml"
    examples = re.findall(r"^# \[\[scenario\]\]\n(?:#.*\n)+", path.read_text(), re.MULTILINE)
    path.write_text(re.sub(r"(?m)^# ?", "", "".join(examples)))
    assert [case.name for case in TrialFiles().load(path, Settings(), False)] == ["home", "add_note"]
    jsonschema.validate(tomllib.loads(path.read_text()), SCHEMAS["trial"]())


@pytest.mark.parametrize(("source", "installs"), [("", False), ("pytest-agentqa", False), ("vendor/a b.whl", True)])
def test_the_ci_job_never_installs_by_name(tmp_path, source, installs):
    init(tmp_path, "--ci", files={"manage.py": "DJANGO_SETTINGS_MODULE", "python": '#!/bin/sh\necho "pip got $4"'})
    (tmp_path / "python").chmod(0o700)
    steps = yaml.safe_load((tmp_path / plan.WORKFLOW).read_text())["jobs"]["replay"]["steps"]
    assert any("--agent-qa-mode=replay --agent-qa-strict" in step.get("run", "") for step in steps)
    (script,) = [step["run"] for step in steps if "pip install" in step.get("run", "")]
    environment = {"PLUGIN_SOURCE": source, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-c", script], env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode == 0, f"pip got {source}" in done.stdout) == (installs, installs)
