"""The app's address, and the hooks."""

import socket

import psutil
import pytest
from support.model import fly
from support.plugin_projects import copy_into


def expect_text(project, text):
    copy_into(project, "looks")
    project.environment["EXPECTED_TEXT"] = text


@pytest.mark.slow
def test_url_then_fixture_then_base_url(project, new_site):
    sites = {name: new_site() for name in ("url", "agentqa_url", "base_url")}
    for name, site in sites.items():
        site["/"] = f"<p>at {name}"
    fixture = "import pytest\n@pytest.fixture\ndef {0}(): return {1!r}\n"
    conftest = ""
    for name in ("base_url", "agentqa_url", "url"):
        conftest += fixture.format(name, sites[name].url)
        project.write("conftest.py", conftest)
        expect_text(project, f"at {name}")
        flags = [f"--agent-qa-url={sites[name].url}"] if name == "url" else []
        project.run(*flags).expect(0, passed=1)


def test_serve_is_waited_for_logged_and_stopped_with_its_children(project):
    project.write("index.html", "<p>Served")
    project.configure(serve="sleep 600 & echo $! > child; sleep 0.3; python -m http.server --bind 127.0.0.1 {port}")
    expect_text(project, "Served")
    run = project.run().expect(0, passed=1)
    assert "GET / HTTP" in (run.folder / "server.log").read_text()
    child = int((project.root / "child").read_text())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE


def test_serve_may_be_a_list_and_listen_only_on_ipv6(project):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("This computer has no IPv6.")
    project.write("my site/start/index.html", "<p>Served")
    serve = ["{python}", "-m", "http.server", "--bind", "::1", "--directory", "my site", "{port}"]
    project.configure(serve=serve, url="http://127.0.0.1:{port}/start/")
    expect_text(project, "Served")
    project.run().expect(0, passed=1)


def test_a_server_that_exits_is_an_error_with_its_output(project):
    project.configure(serve="echo no such table; exit 3")
    expect_text(project, "Served")
    summary = project.run().expect(1, error=1).trial["summary"]
    assert "exited with status 3" in summary
    assert summary.endswith("no such table")


def test_a_conftest_adds_a_source_a_toolset_an_evaluator_and_a_report(project, model):
    copy_into(project, "own_extensions")
    run = project.run(model=model.will(fly("lamp.switch('on')", "lamp.check('on')"))).expect(0, passed=1)
    assert "lamp.switch(to): Turn it on or off." in model.seen_by("pilot")[0]
    assert model.seen_by("judge") == []
    assert (run.folder / "verdict.txt").read_text() == "PASS"
    assert project.run().expect(0, passed=1).trial["mode"] == "replay"


def test_a_flag_whose_value_is_a_folder_does_not_move_the_root(project, app, tmp_path):
    (tmp_path / "out").mkdir()
    expect_text(project, "Alpha")
    run = project.run("--agent-qa", "--agent-qa-out", tmp_path / "out", flag=False, cold=True).expect(0, passed=1)
    run.folder = tmp_path / "out"
    assert run.trial["id"] == "test_it.py::test_it"


def test_a_conftest_adds_settings_and_scenario_keys(project, site):
    site["/"] = "Up"
    copy_into(project, "own_keys")
    project.configure(url=site.url, shelf_sizes="small")
    roomy, crowded = project.run(env={"AGENTQA_SHELF_COUNT": "3"}).expect(1, passed=1, failed=1).report["trials"]
    assert roomy["details"]["sizes"] == ["small"]
    assert "Expected 9 shelves, found 3." in crowded["summary"]

    # A command that runs outside pytest accepts the keys too.
    read = "from pytest_agentqa.cli.project import project_settings; print(project_settings().shelf_sizes)"
    assert project.command("-c", read).stdout == "('small',)\n"

    project.write("trial.toml", '[[scenario]]\nname = "a"\ntasks = "Look"\nshelvs = 1')
    assert 'unknown key "shelvs". Did you mean "shelves"?' in project.run().expect(2, error=1).output
    project.write("trial.toml", "")
    project.write("misspelt.shelf", "")
    assert 'Did you mean "shelves"?' in project.run("misspelt.shelf").expect(2, error=1).output
    project.configure(shelf_cont=1)
    assert 'Did you mean "shelf_count"?' in project.run().output
