"""Which items run beside others, and which never do."""

import threading

from support.dataset_helpers import dataset, results, says
from support.model import fly

COUNTING = """
    import os, threading, time
    inside = []
    def run(args):
        inside.append(1)
        open("ran", "a").write(args["say"])
        time.sleep(0.03)
        company = len(inside)
        inside.pop()
        return os.environ.get("MOOD", "") + ("alone" if company == 1 else "company")
"""


def test_trials_run_at_once_and_each_is_prepared_once(project, model, site):
    together = threading.Barrier(3, timeout=30)

    def pilot(request):
        together.wait()
        return fly("""check('heading "Hello"')""")

    site["GET /"] = "<h1>Hello</h1>"
    project.write(
        "conftest.py",
        f"""
        import pytest
        @pytest.fixture(scope="session")
        def agentqa_url(): return {site.url!r}
        def pytest_agentqa_before_trial(item):
            if item.name == "broken": raise OSError("no seed")
            with open("prepared", "a") as file: file.write(item.name)
        """,
    )
    project.write(
        "trial.toml",
        "".join(f'[[scenario]]\nname = "{name}"\ncriteria = ["It greets"]\n' for name in [*"abc", "broken"]),
    )
    run = project.run("--agent-qa-jobs=3", model=model.will(*[pilot] * 3)).expect(1, passed=3, error=1)
    assert list(results(run)) == [*"abc", "broken"] and (project.root / "prepared").read_text() == "abc"
    assert len(project.recordings) == 3


def test_each_folders_trials_go_to_its_own_base_url(project, model, new_site):
    for name in "ab":
        site = new_site()
        site["/"] = f"<h1>{name}</h1>"
        fixture = f"import pytest\n@pytest.fixture(scope='session')\ndef base_url(): return {site.url!r}"
        project.write(f"{name}/conftest.py", fixture)
        project.write(f"{name}/trial.toml", '[[scenario]]\nname = "greets"\ncriteria = ["It greets"]')
    run = project.run("--agent-qa-jobs=2", "a", "b", model=model.will(*[fly("check('heading')")] * 2))
    assert [trial["criteria"][0]["quote"] for trial in run.report["trials"]] == ['heading "a"', 'heading "b"']


def test_the_entry_that_ctrl_c_cuts_off_is_reported_as_it_stood(project):
    project.write(
        "app.py", "import os, signal, time\ndef run(args): os.kill(os.getpid(), signal.SIGINT); time.sleep(60)"
    )
    dataset(project, {"one": says("a", "ValidJSON")})
    run = project.run()
    assert (run.status, run.trial["verdict"], run.trial["mode"]) == (2, "NOT_VERIFIED", "script")


def test_no_more_run_at_once_than_the_setting_allows(project):
    project.write("app.py", COUNTING.replace("company == 1", "company <= 3"))
    dataset(project, {str(n): says("x", "ExactMatch", "alone") for n in range(60)})
    project.run("--agent-qa-eval-jobs=3").expect(0, passed=60)


def test_a_function_scoped_fixture_keeps_items_serial(project):
    project.write("app.py", COUNTING)
    project.write(
        "conftest.py",
        """
        import pytest
        @pytest.fixture(autouse=True)
        def mood(monkeypatch): monkeypatch.setenv("MOOD", "calm ")
        """,
    )
    dataset(project, {str(n): says("x", "ExactMatch", "calm alone") for n in range(4)})
    project.run().expect(0, passed=4)


def test_pytest_djangos_server_keeps_items_serial(project):
    project.write("app.py", COUNTING)
    project.write(
        "conftest.py", "import pytest\n@pytest.fixture(autouse=True, scope='session')\ndef live_server(): pass"
    )
    dataset(project, {str(n): says("x", "ExactMatch", "alone") for n in range(4)})
    project.run().expect(0, passed=4)


def test_every_entry_gets_a_parametrised_fixture(project):
    project.write("app.py", "import os\ndef run(args): return os.environ['MOOD']")
    project.write(
        "conftest.py",
        """
        import pytest
        @pytest.fixture(autouse=True, params=["calm", "cross"])
        def mood(request, monkeypatch): monkeypatch.setenv("MOOD", request.param)
        """,
    )
    dataset(project, {name: says("x", "ExactMatch", "calm") for name in "abc"})
    project.run().expect(1, passed=3, failed=3)


def test_what_is_skipped_or_cut_off_by_exitfirst_does_not_run(project):
    project.write("app.py", COUNTING)
    entries = {"one": says("a", "ValidJSON"), "skipped": says("S", "ValidJSON", marks=["skip"])}
    dataset(project, entries | {str(n): says("b", "ValidJSON") for n in range(200)})
    project.run("-k", "one or skipped").expect(1, failed=1, skipped=1)
    assert (project.root / "ran").read_text() == "a"
    project.run("-x", "-k", "not skipped", "--agent-qa-eval-jobs=2").expect(1, failed=1)
    assert len((project.root / "ran").read_text()) < 40


def test_under_xdist_each_entry_runs_once(project):
    project.write("app.py", COUNTING)
    dataset(project, {name: says(name, "ValidJSON") for name in "abcdef"})
    run = project.run("-p", "xdist", "-n", "2").expect(1, failed=6)
    assert sorted((project.root / "ran").read_text()) == list("abcdef") and "0.00 over 6" in run.output
