"""The manual's examples run, and what it names exists."""

import ast
import dataclasses
import re
import tomllib
from pathlib import Path

import pytest

from pytest_agentqa import demo
from pytest_agentqa.cli import main
from pytest_agentqa.core.case import Scenario
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.engine import recordings
from pytest_agentqa.plugin import hookspecs
from pytest_agentqa.plugin.configuration import read_settings
from pytest_agentqa.tools.browser.toolset import Browser

ROOT = Path(__file__).parents[2]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text()
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
FIELDS = dataclasses.fields(Settings)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        for title in re.findall(r"^#+ (.*)", PAGES[page], re.MULTILINE)
    }


@pytest.mark.parametrize("page", PAGES)
def test_examples_load_and_names_exist(page, tmp_path):
    text = PAGES[page]
    for code in blocks(page, "python"):
        ast.parse(code)
    for code in blocks(page, "toml"):
        for scenario in tomllib.loads(code).get("scenario", []):
            Scenario.read(scenario, page)
        (tmp_path / "pyproject.toml").write_text(code)
        read_settings(tmp_path, {}, {})
    assert set(re.findall(r"--agent-qa-[a-z-]+", text)) <= {each.metadata["flag"] for each in FIELDS}
    assert set(re.findall(r"(?:^|`|&& )agentqa ([a-z][a-z-]+)", text, re.MULTILINE)) <= set(main.list_commands(None))
    assert set(re.findall(r"pytest_agentqa_[a-z_]+", text)) <= set(vars(hookspecs))
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = (ROOT / page).parent / link if link else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target.resolve().relative_to(ROOT).as_posix()), f"{link}#{anchor}"


def test_the_references_are_whole():
    assert sorted(re.findall(r"^\| `(\w+)` \|", PAGES["docs/settings.md"], re.MULTILINE)) == sorted(
        each.name for each in FIELDS
    )
    assert [key for key in Scenario.model_fields if f"`{key}`" not in PAGES["docs/trials.md"]] == []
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
    run = project.run("-p", "asyncio", "test_example.py", "lamps.wish").expect(1, passed=3, error=1)
    assert "no recording" in run.report["trials"][-1]["summary"]
    project.run("-p", "asyncio", "test_example.py", env={"SHARD": "1/2"}).expect(0, passed=2)
