"""The manual's page on large suites is recorded in the demo's shop, and replayed on two workers."""

import re
import shutil
import tomllib
from pathlib import Path

import pytest
from support.model import fly, submit, text_of

from pytest_agentqa import demo

PAGE = (Path(__file__).parents[2] / "docs" / "suites.md").read_text()
ROW = 'row "{{label}}"'
STEPS = {
    "- Add the address": (
        """fill('textbox "Name"', '{{label}}')""",
        """fill('textbox "Address"', '12 Wick Lane')""",
        """click('button "Add address"')""",
        "check('table', text='{{label}}')",
    ),
    "- Delete the address": (
        f"""click('{ROW} >> button "Delete"')""",
        "check(absent='{{label}}')",
        "check(text='Address deleted')",
    ),
    "The address book lists": ("check('table', text='Home {{unique}}')", "check('table', text='Office {{unique}}')"),
    "- Search the": (
        "fill('searchbox', '{{word}}')",
        "press('Enter')",
        "check(text='{{found}}')",
        "check(absent='{{other}}')",
    ),
    "{{lamp.name}} costs": ("""check('article "{{lamp.name}}"', text='{{lamp.price}}')""",),
    "- Move the clock": (
        """click('article "Paper Lantern" >> button')""",
        "clock.advance(days=1)",
        "open('/cart')",
        "check('table', text='Paper Lantern')",
    ),
    "- Rename": (
        f"""click('{ROW} >> button "Rename"')""",
        """fill('textbox "New name"', 'Cottage')""",
        """click('button "Save"')""",
        "check(text='The name was not saved')",
    ),
}


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def pilot(request):
    if any(message["role"] == "assistant" for message in request["messages"]):
        return submit()
    return next(fly(*steps) for task, steps in STEPS.items() if task in text_of(request))


@pytest.mark.slow
def test_it_runs(project, model, tmp_path):
    shop = tmp_path / "shop"
    demo.write(shop)
    shutil.copytree(shop / "shop", project.root / "shop")
    shutil.copy(shop / ".env", project.root)
    own = tomllib.loads((shop / "pyproject.toml").read_text())["tool"]["agentqa"]
    project.configure(secrets=own["secrets"], personas=own["personas"], wait=3, trace="off", rehearse=False)
    for block in blocks("toml"):
        project.configure(**tomllib.loads(block).get("tool", {}).get("agentqa", {}))
    project.write("trial.toml", "\n".join(block for block in blocks("toml") if block.startswith("[[")))
    project.write("conftest.py", *blocks("python"))
    (project.root / ".agentqa").mkdir()
    model.pilot = [pilot] * 40
    project.run(model=model, seconds=240).expect(0, passed=8)
    assert len(project.recordings) == len(model.seen_by("judge")) == 8, "two flows, and one for two rows"
    workers = ("-p", "xdist", "-n", "2", "--agent-qa-fresh-db")
    project.run(*workers, env={"TZ": "Pacific/Kiritimati"}, seconds=240).expect(0, passed=8)
    assert sorted(path.name for path in project.root.glob(".agentqa/*.db")) == ["gw0.db", "gw1.db", "main.db"]
