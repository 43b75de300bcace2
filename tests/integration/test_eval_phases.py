"""Entries run ahead of their turn, and each still goes through pytest's own phases."""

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
FAILING = {
    "setup": "def pytest_runtest_setup(item): assert item.name != '20'",
    "call": "def pytest_runtest_call(item): assert item.name != '20'",
    "teardown": "@pytest.hookimpl(trylast=True)\ndef pytest_runtest_teardown(item): assert item.name != '20'",
    "body": "def pytest_pyfunc_call(pyfuncitem): assert pyfuncitem.name != '20'",
    "class fixture": f"@pytest.fixture(scope='class', autouse=True)\n{GUARD}",
    "late fixture": f"""@pytest.fixture
{GUARD}
def pytest_collection_modifyitems(items): items[20].fixturenames = [*items[20].fixturenames, "guard"]""",
    "late mark": """def pytest_agentqa_before_trial(item):
    if item.name == "20": item.add_marker(pytest.mark.xfail(strict=True))""",
    "own item": """@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(name):
    items = yield
    if name == "20": items[0].add_marker("skip")
    return items""",
    "new body": "def pytest_collection_modifyitems(items): items[20].obj = lambda: pytest.fail('no')",
    "new method": "def pytest_collection_modifyitems(items): items[20].runtest = lambda: pytest.fail('no')",
    "verifier": "def pytest_agentqa_after_trial(item): assert item.name != '20'",
    "report": """@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if (item.name, call.when) == ("20", "call"): report.outcome, report.longrepr = "failed", "no"
    return report""",
}


@pytest.fixture
def thirty(project):
    project.write("app.py", APP)
    project.write("rules.py", "")
    project.write("next_rules", "")
    dataset(project, {str(n): says(str(n), "ExactMatch", "other" if n == 7 else str(n)) for n in range(30)})
    return project


@pytest.mark.parametrize("hook", FAILING)
def test_a_projects_own_hook_can_fail_any_entry(thirty, hook):
    thirty.write("app.py", APP.replace("< 29", "< 0") if hook.endswith(("fixture", "item")) else APP)
    thirty.write("conftest.py", f"import pytest\n{FAILING[hook]}")
    run = thirty.run()
    assert [trial["id"].partition("::")[2] for trial in run.report["trials"] if trial["verdict"] != "PASS"] == [
        "7",
        "20",
    ]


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
