"""`agentqa init`, the skill and the schemas."""

import json
import re
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest
import yaml
from click.testing import CliRunner
from support.repositories import write

import pytest_agentqa
from pytest_agentqa.cli import main
from pytest_agentqa.cli.project import project_root
from pytest_agentqa.cli.scaffold import plan
from pytest_agentqa.cli.schemas import SCHEMAS
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.plugin.configuration import read_settings
from pytest_agentqa.sources.trial import TrialFiles

PACKAGE = Path(pytest_agentqa.__file__).parent
RUNNING = "{}.{}".format(*sys.version_info)
FASTAPI = "from fastapi import FastAPI\napp = FastAPI()\n"


def init(root, *options, files=None, status=0):
    write(root, files or {})
    done = CliRunner().invoke(main, ["init", str(root), *options], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("files", "serve"),
    [
        ({"my site/manage.py": "DJANGO_SETTINGS_MODULE"}, "'my site/manage.py' runserver --noreload 127.0.0.1:{port}"),
        ({"main.py": FASTAPI}, "uvicorn main:app --port {port}"),
        ({"main.py": "\ufeffapi: FastAPI = fastapi.FastAPI(\r\n)"}, "uvicorn main:api --port {port}"),
        ({"src/shop/__init__.py": "", "src/shop/web.py": FASTAPI}, "uvicorn shop.web:app --app-dir src --port {port}"),
        ({"app/main.py": "from app.db import x\n" + FASTAPI}, "uvicorn app.main:app --port {port}"),
        ({"api.py": "def other():\n    pass\n\ndef make():\n\n    return FastAPI()"}, "uvicorn api:make --factory --port {port}"),
        ({"app.py": "site = Flask(__name__)"}, "flask --app app.py:site run --no-reload --port {port}"),
        ({"blog/__init__.py": "def create_app(\n):\n    app = Flask('x')"}, "flask --app blog:create_app run --no-reload --port {port}"),
        ({"package.json": '{"scripts": {"dev": "vite"}}'}, "npm run dev -- --host 127.0.0.1 --port {port}"),
        ({"package.json": '{"scripts": {"dev": "next dev"}}', "pnpm-lock.yaml": ""}, "pnpm run dev --hostname 127.0.0.1 --port {port}"),
        ({"package.json": '{"scripts": {"start": "node server.js"}}'}, "npm run start"),
        ({"package.json": "[]", "env/pyvenv.cfg": "", "env/main.py": FASTAPI, "tests/app.py": FASTAPI}, None),
    ],
)  # fmt: skip
def test_it_finds_how_to_start_the_app(tmp_path, files, serve):
    init(tmp_path, "--no-skill", files=files)
    found = read_settings(tmp_path, {}, {}).serve
    assert found.endswith(serve) if serve else found is None


@pytest.mark.parametrize("before", ['[project]\nname = "x"', "\ufeff# mine\r\n[tool.ruff]\r\nfix = true\r\n", ""])
def test_it_adds_to_pyproject_and_overwrites_nothing(tmp_path, before):
    init(tmp_path, "--ci", files={"pyproject.toml": before, "trial.toml": "mine", "docs/tickets/T-1.md": "# One"})
    after = (tmp_path / "pyproject.toml").read_bytes()
    assert after.startswith(before.encode())
    assert after.count(b"\r\n") in (0, after.count(b"\n"))
    assert read_settings(tmp_path, {}, {}).tickets == ("docs/tickets/**/*.md",)
    assert (tmp_path / "trial.toml").read_text() == "mine"

    (tmp_path / ".claude/skills/agentqa/SKILL.md").write_text("edited")
    first = contents(tmp_path)
    assert "wrote" not in init(tmp_path, "--ci")
    assert contents(tmp_path) == first


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pyproject.toml", b"[project"),
        ("pyproject.toml", b"tool = { ruff = {} }"),
        ("pyproject.toml", b"tool = 3"),
        ("pyproject.toml", "[project]".encode("utf-16")),
        ("package.json", b'{"scripts": {"dev": "vite",}}'),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_nothing_is_written(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert name in init(tmp_path, status=1)
    assert contents(tmp_path) == {tmp_path / name: content}


@pytest.mark.parametrize(
    ("above", "own", "root"),
    [
        ({"pyproject.toml": "[tool.pytest.ini_options]"}, {"pyproject.toml": "[project]"}, "."),
        ({"setup.cfg": "[tool:pytest]"}, {"tox.ini": "[tox]"}, "."),
        ({"pytest.ini": ""}, {"tox.ini": "[pytest]"}, "package"),
        ({"pyproject.toml": ""}, {"pyproject.toml": "[tool.pytest-watcher]"}, "package"),
        ({"setup.cfg": "[flake8]"}, {"tox.ini": "[tox]"}, "package"),
    ],
)
def test_the_root_is_pytests_and_settings_are_written_nowhere_else(tmp_path, monkeypatch, above, own, root):
    write(tmp_path, above)
    write(tmp_path / "package", own)
    monkeypatch.chdir(tmp_path / "package")
    assert project_root() == tmp_path / root
    assert ("pytest's root is" in init(Path(), "--no-skill", status=int(root == "."))) == (root == ".")


def test_the_skill_names_only_what_exists(tmp_path):
    init(tmp_path)
    folder = tmp_path / ".agents/skills/agentqa"
    skill = (folder / "SKILL.md").read_text()
    assert yaml.safe_load(skill.split("---")[1])["name"] == folder.name
    (tmp_path / "trial.toml").write_text(re.search(r"```toml\n(.*?)```", skill, re.DOTALL)[1])
    assert len(TrialFiles().load(tmp_path / "trial.toml", Settings(), False)) == 1
    named = set(re.findall(r"`agentqa ([a-z-]+)", skill + (folder / "evals.md").read_text()))
    assert named <= set(main.list_commands(None))


def test_a_copy_from_git_is_pinned_without_its_password(tmp_path, monkeypatch):
    origin = {"url": "https://me:token@git.example.test/qa.git", "vcs_info": {"vcs": "git", "commit_id": "abc123"}}
    installed = tmp_path / "site/pytest_agentqa-0.1.0.dist-info"
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Name: pytest-agentqa\n")
    (installed / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(installed.parent)
    init(tmp_path, "--ci")
    assert 'PLUGIN_SOURCE: "git+https://git.example.test/qa.git@abc123"' in (tmp_path / plan.WORKFLOW).read_text()


@pytest.mark.parametrize(
    ("scenario", "valid"),
    [
        ({"name": "a", "tasks": "One", "criteria": ["b", {"text": "c", "advisory": True}]}, True),
        ({"name": "a", "pending": True}, True),
        ({"name": "a"}, False),
        ({"name": "a", "tasks": ["b"], "max_step": 3}, False),
        ({"name": "a", "tasks": ["b"], "max_steps": 0}, False),
    ],
)
def test_the_trial_schema_takes_what_we_take(scenario, valid):
    assert jsonschema.Draft202012Validator(SCHEMAS["trial"]()).is_valid({"scenario": [scenario]}) == valid


@pytest.mark.parametrize("name", ["trial", "dataset", "report", "result"])
def test_the_shipped_schemas_are_current(name):
    shipped = json.loads((PACKAGE / "schemas" / f"{name}.schema.json").read_text())
    assert shipped == SCHEMAS[name](), f"Run: agentqa schema {name} --into pytest_agentqa/schemas"
    jsonschema.Draft202012Validator.check_schema(shipped)


def test_the_demo_fits_the_schemas():
    demo = PACKAGE / "demo/project"
    for path in demo.glob("*trial.toml"):
        jsonschema.validate(tomllib.loads(path.read_text()), SCHEMAS["trial"]())
    jsonschema.validate(tomllib.loads((demo / "pyproject.toml").read_text())["tool"]["agentqa"], SCHEMAS["settings"]())
    jsonschema.validate(json.loads((demo / "__recordings__/trial.toml/cart.json").read_text()), SCHEMAS["recording"]())
    jsonschema.validate(json.loads((demo / "assistant.dataset.json").read_text()), SCHEMAS["dataset"]())


def workflow_steps(root, files):
    init(root, "--ci", "--no-skill", files=files)
    return yaml.safe_load((root / plan.WORKFLOW).read_text())["jobs"]["replay"]["steps"]


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({"pyproject.toml": '[project]\nrequires-python = ">=3.13,<3.14"'}, "3.13"),
        ({"pyproject.toml": '[project]\nrequires-python = "~=3.12.4"'}, "3.12"),
        ({"pyproject.toml": '[project]\nrequires-python = "==3.12.4"'}, "3.12.4"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "~3.13"'}, "3.13"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.14"'}, "3.14"),
        ({"pyproject.toml": '[project]\nrequires-python = ">=3.9"', ".python-version": "3.13.1\n"}, "3.13.1"),
        ({"pyproject.toml": "[project]\nrequires-python = 3", ".python-version": "3.9"}, RUNNING),
    ],
)
def test_the_ci_job_has_the_projects_python(tmp_path, files, version):
    assert workflow_steps(tmp_path, files)[1]["with"] == {"python-version": version}


@pytest.mark.parametrize(
    ("files", "ending"),
    [
        ({"uv.lock": "", "pyproject.toml": "[dependency-groups]\ntest = []\ndocs = []"}, "agentqa --group=test"),
        ({"pyproject.toml": "[tool.poetry.group.tests]\noptional = true"}, "poetry install --with=tests --no-root"),
        ({"pyproject.toml": '[tool.poetry]\nname = "my-app"', "src/my_app/a.py": ""}, "poetry install"),
        ({"pyproject.toml": "[build-system]\n[project.optional-dependencies]\ndev = []"}, "-e . --extra=dev"),
        (
            dict.fromkeys(["requirements.txt", "requirements-dev.txt", "requirements/docs.txt"], ""),
            "pip install -r requirements-dev.txt -r requirements.txt",
        ),
    ],
)
def test_the_ci_job_installs_what_the_tests_import(tmp_path, files, ending):
    assert workflow_steps(tmp_path, files)[3]["run"].endswith(ending)
