"""Settings and their precedence, the app's address, and the hooks."""

import socket

import psutil
import pytest
from support.model import fly

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.plugin.configuration import read_environment, read_settings

LOOKS = "import pytest\n@pytest.mark.trial\ndef test_it(qa_browser):\n    qa_browser.open()\n    qa_browser.check(text='%s')"


def settings_in(folder, **flags):
    return read_settings(folder, read_environment(folder), flags)


def test_precedence(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text('[tool.agentqa]\nmodel = "file"\nsecrets = "ONE"')
    assert (settings_in(tmp_path).model, settings_in(tmp_path).secrets) == ("file", ("ONE",))
    (tmp_path / ".env").write_bytes(b"\xef\xbb\xbfAGENTQA_MODEL=dotenv\r\nexport AGENTQA_SECRETS='A, B'\r\n")
    assert (settings_in(tmp_path).model, settings_in(tmp_path).secrets) == ("dotenv", ("A", "B"))
    monkeypatch.setenv("AGENTQA_MODEL", "environment")
    assert settings_in(tmp_path).model == "environment"
    assert settings_in(tmp_path, model="flag").model == "flag"


@pytest.mark.parametrize(
    ("line", "flags", "message"),
    [
        ("secret = 'x'", {}, 'pyproject.toml: [tool.agentqa]: unknown key "secret". Did you mean "secrets"?'),
        ("url = 'localhost:8000'", {}, '"url" needs a whole address'),
        ("confidence = 80", {}, "less than or equal to 1"),
        ("", {"mode": "repaly"}, "--agent-qa-mode: \"mode\": Input should be 'auto', 'replay' or 'live'"),
    ],
)
def test_a_bad_setting_says_where_it_is(tmp_path, line, flags, message):
    (tmp_path / "pyproject.toml").write_text(f"[tool.agentqa]\n{line}")
    with pytest.raises(UsageError) as caught:
        settings_in(tmp_path, **flags)
    assert message in str(caught.value)


def test_url_then_fixture_then_base_url(project, new_site):
    sites = {name: new_site() for name in ("url", "agentqa_url", "base_url")}
    for name, site in sites.items():
        site["/"] = f"<p>at {name}"
    fixture = "import pytest\n@pytest.fixture\ndef {0}(): return {1!r}\n"
    conftest = ""
    for name in ("base_url", "agentqa_url", "url"):
        conftest += fixture.format(name, sites[name].url)
        project.write("conftest.py", conftest)
        project.write("test_it.py", LOOKS % f"at {name}")
        project.run(*[f"--agent-qa-url={sites[name].url}"] * (name == "url")).expect(0, passed=1)


def test_serve_is_waited_for_logged_and_stopped_with_its_children(project):
    project.write("index.html", "<p>Served")
    project.configure(serve="sleep 600 & echo $! > child; sleep 0.3; python -m http.server --bind 127.0.0.1 {port}")
    project.write("test_it.py", LOOKS % "Served")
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
    project.write("test_it.py", LOOKS % "Served")
    project.run().expect(0, passed=1)


def test_a_server_that_exits_is_an_error_with_its_output(project):
    project.configure(serve="echo no such table; exit 3")
    project.write("test_it.py", LOOKS % "Served")
    summary = project.run().expect(1, error=1).trial["summary"]
    assert "exited with status 3" in summary
    assert summary.endswith("no such table")


def test_a_conftest_adds_a_source_a_toolset_an_evaluator_and_a_report(project, model):
    project.write("lights.wish", "The lamp is on")
    project.write(
        "conftest.py",
        '''
        from pytest_agentqa import Case, Check, Judgment, Observation, Scenario, Source, Toolset, step

        class Wishes(Source):
            def claims(self, path, named):
                return path.suffix == ".wish"

            def load(self, path, settings, named):
                criterion = {"text": path.read_text(), "evaluator": "mentions"}
                return [Case.of(Scenario(name="wish", criteria=[criterion], tools=["lamp"]), path)]

        class Lamp(Toolset):
            name = "lamp"
            state = "off"

            @step()
            async def switch(self, to: str) -> Observation:
                """Turn it on or off."""
                self.state = to
                return Observation(observed="click")

            @step("check")
            async def check(self, state: str) -> Observation:
                return Observation(observed=f"The lamp is {self.state}", check=Check(held=self.state == state))

        class Mentions:
            async def judge(self, criteria, evidence, court):
                last = evidence.receipts[-1].id
                return [Judgment(criterion=each.id, answer="supports", receipt=last, quote=each.text) for each in criteria]

        def pytest_agentqa_sources(): return [Wishes()]
        def pytest_agentqa_toolsets(): return [Lamp]
        def pytest_agentqa_evaluators(): return {"mentions": Mentions()}
        def pytest_agentqa_reports(): return {"verdict.txt": lambda run, folder: run.verdict}
        ''',
    )
    run = project.run(model=model.will(fly("lamp.switch('on')", "lamp.check('on')"))).expect(0, passed=1)
    assert "lamp.switch(to): Turn it on or off." in model.seen_by("pilot")[0]
    assert model.seen_by("judge") == []
    assert (run.folder / "verdict.txt").read_text() == "PASS"
    assert project.run().expect(0, passed=1).trial["mode"] == "replay"


def test_a_flag_whose_value_is_a_folder_does_not_move_the_root(project, app, tmp_path):
    (tmp_path / "out").mkdir()
    project.write("test_it.py", LOOKS % "Alpha")
    run = project.run("--agent-qa", "--agent-qa-out", tmp_path / "out", flag=False, cold=True).expect(0, passed=1)
    run.folder = tmp_path / "out"
    assert run.trial["id"] == "test_it.py::test_it"
