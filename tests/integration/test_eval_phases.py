"""Entries run ahead of their turn, and each still goes through pytest's own phases."""

from pathlib import Path
from textwrap import dedent

import pytest
from support.dataset_helpers import dataset, says

# The first entry ends last, so that all the others are over when their turn comes.
APP = """
    import asyncio, pathlib
    ended = []
    async def run(args):
        while args["say"] == "0" and len(ended) < 29:
            await asyncio.sleep(0.01)
        if args["say"] == "11":
            print("eleven")
        if args["say"] == "12":
            pathlib.Path("rules.py").write_text(pathlib.Path("next_rules").read_text())
        ended.append(args)
        return args["say"]
"""
SPY = """
    import pathlib, sys
    def pytest_unconfigure():
        pathlib.Path("../browser_loaded").write_text(str("playwright" in sys.modules))
"""
GUARD = "def guard(request):\n    yield\n    assert request.node.name != '20'"
# Each of these may keep entries from running ahead, and so has a run to itself.
FAILING = {
    "class fixture": f"@pytest.fixture(scope='class', autouse=True)\n{GUARD}",
    "late fixture": f"""@pytest.fixture
{GUARD}
def pytest_collection_modifyitems(items): items[20].fixturenames = [*items[20].fixturenames, "guard"]""",
    "own item": """@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(name):
    items = yield
    if name == "20": items[0].add_marker("skip")
    return items""",
}


@pytest.fixture
def thirty(project):
    project.write("app.py", APP)
    project.write("rules.py", "")
    project.write("next_rules", "")
    dataset(project, {str(n): says(str(n), "ExactMatch", "other" if n == 7 else str(n)) for n in range(30)})
    return project


def not_passed(run):
    return [int(trial["id"].partition("::")[2]) for trial in run.report["trials"] if trial["verdict"] != "PASS"]


def test_a_projects_own_hooks_can_fail_any_entry(thirty):
    thirty.write("conftest.py", (Path(__file__).parents[1] / "projects" / "evals" / "failing_hooks.py").read_text())
    assert not_passed(thirty.run()) == [7, *range(20, 29)]


@pytest.mark.parametrize("way", FAILING)
def test_a_projects_own_fixture_or_item_can_fail_any_entry(thirty, way):
    thirty.write("app.py", APP.replace("< 29", "< 0"))
    thirty.write("conftest.py", f"import pytest\n{FAILING[way]}")
    assert not_passed(thirty.run()) == [7, 20]


def test_no_entry_passes_once_the_source_has_changed(thirty):
    thirty.write("next_rules", "changed = True")
    thirty.run().expect(1, xfailed=29, failed=1)


def test_a_change_made_by_a_later_dataset_is_seen_in_a_large_project(thirty):
    for n in range(2000):
        thirty.write(f"src/{n}.py", "")
    thirty.write("next_rules", "changed = True")
    dataset(thirty, {"early": says("a", "ExactMatch", "a")}, name="first")
    thirty.write("app.py", APP.replace("< 29", "< 30"))
    thirty.run().expect(1, passed=1, xfailed=29, failed=1)


def test_a_run_of_datasets_loads_no_browser_and_writes_out_files_left_open(thirty):
    log = "class Log: pass\nlog = Log()\nlog.itself, log.file = log, open(__name__ + '.log', 'w')\nlog.file.write('last words')\n"
    thirty.write("app.py", log + dedent(APP))
    thirty.write("conftest.py", log + dedent(SPY))
    thirty.run("-p", "no:playwright", cold=True).expect(1, passed=29, failed=1)
    assert (thirty.root.parent / "browser_loaded").read_text() == "False"
    assert [(thirty.root / name).read_text() for name in ("app.log", "conftest.log")] == ["last words"] * 2
