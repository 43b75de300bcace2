"""Things break in the middle of a run. Evidence is kept, no process is left, and the next trial runs."""

import asyncio
import json
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from anyio.from_thread import start_blocking_portal
from hypothesis import given, settings
from hypothesis import strategies as st
from support.model import fly
from support.notes_app import ADD, LISTED, TRIAL

from pytest_agentqa.core.errors import ToolError, UsageError
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.engine import recordings
from pytest_agentqa.engine.steps import StepRegistry
from pytest_agentqa.sources.trial import TrialFiles
from pytest_agentqa.tools.browser.chromium import close_tab
from pytest_agentqa.tools.browser.launcher import launching
from pytest_agentqa.tools.browser.page.targets import Part, parse, written
from pytest_agentqa.tools.browser.toolset import Browser

SERVE = "python -m http.server --bind 127.0.0.1 {port}"
TWO = """
import os, signal, time, psutil, pytest
pytestmark = pytest.mark.trial

def kill(word):
    for child in psutil.Process().children(recursive=True):
        if word in " ".join(child.cmdline()):
            child.kill()
    time.sleep(0.2)

def test_first(qa_browser):
    qa_browser.open("/")
    %s
    qa_browser.reload()
    qa_browser.check(text="Served")

def test_next(qa_browser):
    qa_browser.open("/")
    qa_browser.check(text="Served")
"""
seeded = settings(max_examples=200, derandomize=True, database=None, deadline=None)


@pytest.fixture
def served(project):
    project.write("index.html", "<p>Served</p><button onclick='for (;;);'>Spin</button>")
    project.configure(serve=SERVE)
    project.environment["RUN_OF"] = str(project.root)
    yield project
    deadline = time.monotonic() + 15
    while (left := processes_of(project)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert left == []


def processes_of(project):
    every = psutil.process_iter(["environ", "status", "cmdline"])
    return [
        each.info["cmdline"]
        for each in every
        if (each.info["environ"] or {}).get("RUN_OF") == str(project.root) and each.info["status"] != "zombie"
    ]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("kill('--remote-debugging-pipe')", "browser crashed"),
        ("kill('--type=renderer')", "browser crashed"),
        ("kill('run-driver')", "browser crashed"),
        ("kill('http.server')", "stopped answering"),
    ],
)
@pytest.mark.slow
def test_a_crash_is_an_error_and_the_next_trial_runs(served, fault, words):
    served.write("test_it.py", TWO % fault)
    run = served.run().expect(1, error=1, passed=1)
    assert words in run.report["trials"][0]["summary"]
    assert run.receipts(run.report["trials"][0])[0]["step"]["name"] == "open"


@pytest.mark.slow
def test_a_page_that_loops_for_ever(served):
    served.write("test_it.py", TWO % "qa_browser.click('button')")
    run = served.run(env={"AGENTQA_STEP_TIMEOUT": "3"}).expect(1, failed=1, passed=1)
    assert "step_timeout" in run.report["trials"][0]["summary"]


def test_a_tab_closes_though_it_is_setting_off_or_stuck(site):
    """Chromium loses about one in four such requests to close."""
    site["/"], site["/stuck"] = "Here", "<script>for (;;);</script>"
    site["/leaving"] = '<meta http-equiv="refresh" content="0; URL=/">'

    async def close_each(paths):
        async with launching(Settings()) as launcher:
            context = await (await launcher.browser())[0].new_context()
            for path in paths:
                tab = await context.new_page()
                await tab.goto(site.url + path, wait_until="commit")
                await asyncio.wait_for(close_tab(tab), 20)
            return context.pages

    with start_blocking_portal() as portal:
        assert portal.call(close_each, ["/leaving"] * 16 + ["/stuck"]) == []


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_an_interrupted_run(served, sign):
    served.write(
        "test_it.py",
        TWO
        % f"__import__('threading').Timer(0.3, os.kill, [os.getpid(), {int(sign)}]).start(); qa_browser.check(text='Never')",
    )
    run = served.run(env={"AGENTQA_WAIT": "50"})
    assert run.status == (-9 if sign == signal.SIGKILL else 2)
    (receipts,) = run.folder.glob("trials/*/receipts.jsonl")
    assert json.loads(receipts.read_text())["step"]["name"] == "open"
    assert sign == signal.SIGKILL or (run.report["verdict"], run.trial["summary"]) == (
        "NOT_VERIFIED",
        "The run was stopped during this trial.",
    )


@pytest.mark.slow
def test_a_killed_worker(served):
    served.write("test_it.py", TWO % "os.kill(os.getpid(), signal.SIGKILL)")
    run = served.run("-p", "xdist", "-n", "1").expect(1, failed=1, passed=1)
    assert [each["verdict"] for each in run.report["trials"]] == ["NOT_VERIFIED", "PASS"]


@pytest.mark.slow
def test_a_full_disk_leaves_no_half_file_and_no_pass(project, app, model):
    project.write("trial.toml", TRIAL)
    project.write(
        "conftest.py",
        """
        import resource, signal
        def pytest_agentqa_after_trial():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (200, -1))
        def pytest_terminal_summary():
            resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        """,
    )
    done = project.command(
        "-m", "pytest", "--agent-qa", "-p", "no:cacheprovider", env=model.will(fly(*ADD, LISTED)).environment
    )
    assert done.returncode == 1, done.stdout + done.stderr
    assert "could not be written" in done.stdout
    assert not [*project.recordings, *project.root.rglob("*.partial"), *project.root.rglob("report.json")]


@pytest.mark.slow
def test_two_runs_at_once(project, app, model):
    project.write("trial.toml", TRIAL)
    project.run(model=model.will(fly(*ADD, LISTED))).expect(passed=1)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: project.command("-m", "pytest", "--agent-qa"), range(2)))
    assert [each.returncode for each in runs] == [0, 0]
    assert [json.loads(path.read_text())["verdict"] for path in project.root.glob(".agentqa/runs/*/report.json")] == [
        "PASS"
    ] * 2


@pytest.mark.slow
def test_under_xdist_there_is_one_report_and_one_cap(project, app, model):
    project.write("trial.toml", "".join(TRIAL.replace('"add"', f'"add{n}"') for n in range(4)))
    model.will(*[fly(*ADD, LISTED)] * 4)
    run = project.run("-p", "xdist", "-n", "2", model=model, env={"AGENTQA_BUDGET_TOKENS": "5000"})
    assert len(run.report["trials"]) == 4
    assert 0 < run.report["usage"]["input_tokens"] + run.report["usage"]["output_tokens"] <= 5000
    assert any("budget_tokens" in each["summary"] for each in run.report["trials"])


@pytest.mark.slow
def test_files_come_back_from_a_socket_worker(project, app, model, tmp_path):
    project.write("trial.toml", TRIAL)
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    for name in ("trial.toml", "pyproject.toml"):
        (elsewhere / name).write_text((project.root / name).read_text())
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    environment = project.environment | model.will(fly(*ADD, LISTED)).environment | {"PYTHONUNBUFFERED": "1"}
    command = [sys.executable, "-m", "execnet.script.socketserver", address]
    with subprocess.Popen(command, cwd=elsewhere, env=environment, stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            run = project.run("-d", f"--tx=socket={address}//chdir={elsewhere}", cold=True).expect(0, passed=1)
        finally:
            server.kill()
    assert [each["step"]["name"] for each in run.receipts()] == ["open", "fill", "click", "check"]
    assert all((run.folder / run.trial["folder"] / each["path"]).exists() for each in run.trial["artifacts"])
    assert len(project.recordings) == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [("#" * 3_000_000, "larger than the limit"), ("a = " + "[" * 50_000, "nested too deeply|not valid")],
    ids=["size", "nesting"],
)
def test_input_past_a_limit_is_refused(tmp_path, text, words):
    (tmp_path / "trial.toml").write_text(text)
    with pytest.raises(UsageError, match=words):
        TrialFiles().load(tmp_path / "trial.toml", Settings(), True)


def mangled(sample):
    edits = st.lists(
        st.tuples(st.integers(0, len(sample)), st.integers(0, 6), st.text("\"'[]{}(),=>~\\\n\x00 1e-é", max_size=4)),
        max_size=4,
    )

    def apply(edits, text=sample):
        for at, length, new in edits:
            text = text[:at] + new + text[at + length :]
        return text

    return edits.map(apply)


@seeded
@given(st.text(min_size=1), st.booleans())
def test_any_name_survives_being_written_as_a_target(name, loose):
    target = (Part("row", name, loose), Part("button"))
    assert parse(written(target)) == target


@seeded
@given(mangled("""check('row "Al" >> nth=2', text="x", count=1, absent=false)"""))
def test_a_mangled_step_is_read_or_refused(text):
    try:
        step = StepRegistry({"browser": Browser}).read(text)
        assert step.name == "check"
        parse(str(step.args.get("target")))
    except ToolError as error:
        assert str(error)


@seeded
@given(
    mangled(TRIAL),
    mangled('{"format": 1, "trial": "t", "digest": "d", "criteria": [], "steps": [{"do": "open", "sends": []}]}'),
)
def test_a_mangled_file_is_read_or_refused(tmp_path_factory, trial, recording):
    path = tmp_path_factory.getbasetemp() / "mangled"
    for text, load in (
        (trial, lambda: TrialFiles().load(path, Settings(), True)),
        (recording, lambda: recordings.load(path)),
    ):
        path.write_text(text)
        try:
            assert load()
        except UsageError as error:
            assert str(error)
