"""The manual's examples run, and what it names exists."""

import ast
import dataclasses
import hashlib
import json
import re
import tomllib
from pathlib import Path

import pytest
from support.model import act, submit

from pytest_agentqa import demo
from pytest_agentqa.cli import main
from pytest_agentqa.core.case import scenario_with
from pytest_agentqa.core.settings import settings_with
from pytest_agentqa.engine import recordings
from pytest_agentqa.plugin import hookspecs
from pytest_agentqa.plugin.builtins import scenario_key_models, settings_tables
from pytest_agentqa.plugin.configuration import read_settings
from pytest_agentqa.tools.browser.toolset import Browser

ROOT = Path(__file__).parents[2]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text()
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
FIELDS = dataclasses.fields(settings_with(settings_tables()))
SCENARIO = scenario_with(scenario_key_models())


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def anchors(page):
    text = re.sub(r"\]\([^)]*\)", "]", PAGES[page])  # A link in a heading counts by its words alone.
    titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES)
def test_examples_load_and_names_exist(page, tmp_path):
    text = PAGES[page]
    for code in blocks(page, "python"):
        ast.parse(code)
    for code in blocks(page, "toml"):
        for scenario in tomllib.loads(code).get("scenario", []):
            SCENARIO.model_validate(scenario)
        (tmp_path / "pyproject.toml").write_text(code)
        read_settings(tmp_path, {}, {})
    assert set(re.findall(r"--agent-qa-[a-z-]+", text)) <= {field.metadata["flag"] for field in FIELDS}
    assert set(re.findall(r"(?:^|`|&& )agentqa ([a-z][a-z-]+)", text, re.MULTILINE)) <= set(main.list_commands(None))
    assert set(re.findall(r"pytest_agentqa_[a-z_]+", text)) <= set(vars(hookspecs))
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = (ROOT / page).parent / link if link else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target.resolve().relative_to(ROOT).as_posix()), f"{link}#{anchor}"


def test_the_references_are_whole():
    assert sorted(re.findall(r"^\| `(\w+)` \|", PAGES["docs/settings.md"], re.MULTILINE)) == sorted(
        field.name for field in FIELDS
    )
    assert [key for key in SCENARIO.model_fields if f"`{key}`" not in PAGES["docs/trials.md"]] == []
    assert [name for name in Browser.steps() if f"`{name}(" not in PAGES["docs/browser.md"]] == []
    assert [name for name in vars(hookspecs) if name.startswith("pytest_") and name not in PAGES["docs/hooks.md"]] == []
    assert [page for page in PAGES if page != "README.md" and page not in PAGES["README.md"]] == []


def test_the_sample_recording_is_in_the_real_format(tmp_path):
    (sample,) = blocks("docs/recordings.md", "json")
    (tmp_path / "sample.json").write_text(sample)
    assert recordings.dump(recordings.load(tmp_path / "sample.json")) == sample


def test_the_python_examples_run_in_the_demo(project, tmp_path):
    project.root = tmp_path / "shop"
    demo.write(project.root)
    files = {"conftest.py": "", "test_example.py": ""}
    for page in ("docs/trials.md", "docs/hooks.md", "docs/ci.md", "docs/reports.md"):
        for code in blocks(page, "python"):
            name = code.partition("\n")[0].removeprefix("# ")
            if name in files or page == "docs/hooks.md":
                files[name if name in files else "conftest.py"] += code
    for name, code in files.items():
        project.write(name, code)
    project.write("lamps.wish", "There are lamps")
    run = project.run("-p", "asyncio", "test_example.py", "lamps.wish").expect(1, passed=4, error=1)
    assert "no recording" in run.report["trials"][-1]["summary"]
    project.run("-p", "asyncio", "test_example.py", env={"SHARD": "1/2"}).expect(0, passed=2)


def test_the_tutorial_records_a_trial_and_catches_both_changes(project, model):
    page = "docs/tutorial.md"
    (app,) = blocks(page, "python")
    settings, trial = blocks(page, "toml")
    project.write("app.py", app)
    project.write("trial.toml", trial)
    project.configure(**tomllib.loads(settings)["tool"]["agentqa"])
    steps = act(
        """fill('textbox "Title"', 'Milk {{unique}}')""",
        """click('button "Save"')""",
        "reload()",
        "check('listitem', text='Milk {{unique}}')",
    )
    project.run(model=model.will(steps + submit())).expect(0, passed=1)
    (recording,) = project.recordings
    (shown_steps,) = blocks(page, "json")
    recorded = json.loads(recording.read_text())["steps"]
    assert [{key: step[key] for key in step.keys() - {"facts"}} for step in recorded] == json.loads(f"[{shown_steps}]")

    project.write("app.py", re.sub(r"notes\.extend.*", "pass", app))
    (shown_failure,) = blocks(page, "text")
    assert shown_failure in project.run().expect(1, failed=1).output

    project.write("app.py", app.replace("Save", "Delete"))
    assert project.run().expect(1, failed=1).trial["summary"].startswith("The recording no longer fits.")


def test_the_prompts_are_those_that_the_error_rates_were_measured_with():
    package = ROOT / "pytest_agentqa"
    names = ("pilot.md", "pilot_more.md", "briefing.md.j2", "ticket_run.md.j2", "second_look.md.j2")
    files = [*(package / "engine/prompts" / name for name in names), *sorted(package.glob("evaluators/*.md"))]
    texts = (path.read_text(encoding="utf-8") for path in [*files, *sorted(package.glob("tools/browser/*.md"))])
    digest = hashlib.sha256("".join(texts).encode()).hexdigest()[:12]
    assert digest in PAGES["docs/error-rates.md"], f"Measure the error rates again, and give the digest {digest} there."
