"""qa_shell and its workspace, in projects of their own."""

import json
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from support.mcp_kit import configure
from support.model import KEY, act, fly, judge, submit

from pytest_agentqa import HarnessError, StepFailed
from pytest_agentqa.tools.shell import sandbox
from pytest_agentqa.tools.shell.toolset import Shell

TOOL = f"""#!{sys.executable} -S
import os, sys
verb, *rest = sys.argv[1:]
if verb == "add":
    open("notes.db", "a").write(rest[0] + "\\n")
elif verb == "list":
    print(open("notes.db").read())
elif verb == "eval":
    exec(rest[0])
else:
    print("no such verb", file=sys.stderr)
    sys.exit(2)
"""
confined = pytest.mark.skipif(bool(sandbox.why_unavailable(shutil.which("bwrap"))), reason="needs bubblewrap")


@pytest.fixture
def notes(project):
    project.write("notes", TOOL).chmod(0o755)
    project.write("notes.db", "Alpha\n")
    project.configure(commands=["./notes"])
    return project


def trials(project, *names):
    project.write("trial.toml", "".join(f'[[scenario]]\nname = "{name}"\ncriteria = ["It works"]\n' for name in names))


def run(*argv):
    return f"shell.run({list(argv)!r})"


def verdicts(result):
    return {trial["id"].partition("::")[2]: trial["verdict"] for trial in result.report["trials"]}


@pytest.fixture
def shell(notes, qa_shell, agentqa_trial):
    """qa_shell on a copy of the notes project. No step may change the original."""
    agentqa_trial.trial.bench.root = notes.root
    configure(agentqa_trial, commands=("./notes",))
    yield qa_shell
    assert (notes.root / "notes.db").read_text() == "Alpha\n"


def python(shell, code, **more):
    return shell.run(["./notes", "eval", code], **more)


def test_exit_codes_and_streams(shell):
    assert shell.run(["./notes", "frob"]).observed == "exit code 2\nstderr:\nno such verb"
    with pytest.raises(StepFailed, match="give exit_code= too"):
        shell.check(absent="Alpha")
    assert shell.check(2, text="no such verb", stream="stderr").outcome == "held"
    shell.check("nonzero", equals="")
    with pytest.raises(TypeError, match=r'write text="\.\.\.", stream="stdout"\. For all of it, write equals='):
        shell.check(stdout="no such verb")
    for untrue in ({"exit_code": 0}, {"text": "no such verb", "stream": "stdout"}, {"absent": "VERB"}):
        with pytest.raises(StepFailed, match="NOT as expected"):
            shell.check(**untrue)


def test_a_wrong_exit_code_comes_with_the_commands_own_complaint(shell, agentqa_trial):
    shell.run(["./notes", "frob"])
    with pytest.raises(StepFailed):
        shell.check(0)
    assert agentqa_trial.trial.ledger.receipts[-1].found == "2, with the error no such verb"


def test_a_crash_is_no_refusal(shell):
    assert python(shell, "1/0").faults == ("notes crashed with ZeroDivisionError",)
    for untrue in ({"exit_code": "nonzero"}, {"text": "Traceback"}):
        with pytest.raises(StepFailed, match="crashed"):
            shell.check(**untrue)
    assert python(shell, "os.abort()").faults == ("notes crashed with SIGABRT",)


def test_json_input_and_captures(shell):
    python(shell, "print(sys.stdin.read())", stdin='{"id": 70}\n{"id": 80}')
    shell.check(json={"[].id": [70, 80]}, schema={"type": "array"})
    shell.capture("id", json="[1].id")
    shell.run("echo {{id}} | ./notes eval 'print(int(input()) + 1)'")
    shell.check(0, equals="81")


def test_a_value_is_never_shell_syntax(shell):
    shell.variables["name"] = "a; touch b"
    with pytest.raises(StepFailed, match="shell syntax"):
        shell.run("./notes add {{name}}")
    shell.run(["./notes", "add", "{{name}}"])
    shell.check(file="notes.db", text="a; touch b")


def test_a_change_is_told_from_what_was_always_so(shell):
    shell.run(["./notes", "list"])
    assert "changed: notes.db" in shell.run(["./notes", "add", "Beta"]).observed
    assert shell.check(file="notes.db", equals="Alpha\nBeta").outcome == "held"
    assert shell.check(file="notes.db", text="Alpha").check.held_before
    shell.run(["./notes", "list"])
    assert shell.check(text="Beta").outcome == "held"
    assert shell.check(text="Alpha").check.held_before
    assert shell.check(file="notes.db", text="Beta").check.held_before
    python(shell, "os.rename('notes.db', os.path.expanduser('~/kept'))")
    assert shell.check(file="notes.db", exists=False).outcome == "held"
    assert shell.check(file="~/kept", text="Beta").outcome == "held"
    assert shell.check(file="never", exists=False).check.bare_absence
    with pytest.raises(StepFailed, match="there is no never"):
        shell.check(file="never", absent="x")


def test_a_first_look_at_what_an_earlier_command_was_given(shell):
    python(shell, "'Add Alpha, but do nothing'")
    shell.run(["./notes", "add", "Lamp {{unique}}"])
    shell.run(["./notes", "list"])
    assert shell.check(0, text="Alpha").check.held_before
    assert shell.check(0, text="Lamp {{unique}}").outcome == "held"
    python(shell, "print(6 * 7)")
    assert shell.check(0, equals="42").outcome == "held"


def test_a_first_look_after_a_write_to_the_app(shell, qa_http):
    qa_http.request("POST", "/nothing")
    shell.run(["./notes", "list"])
    assert shell.check(0, text="Alpha").check.held_before
    shell.run(["./notes", "frob"])
    assert shell.check(2, text="no such verb").outcome == "held"


def test_the_testers_own_words_are_no_evidence(shell, notes):
    notes.write("source.py", "import pytest")
    assert not shell.read("source.py").shows("import pytest")
    shell.write("out.txt", "done")
    assert shell.check(file="out.txt", text="done").check.own_input
    assert not shell.read("out.txt").shows("done")
    assert not shell.run("echo ok").shows("ok")
    assert shell.check(0, text="ok").check.own_input
    shell.write("scratch/a.py", "import pluggy; print('fine')")
    shell.run(["python", "scratch/a.py"])
    assert shell.check(0).outcome == "held (only_accepted)" and shell.check(text="fine").check.own_input
    shell.run("./notes frob")
    assert shell.check(file="out.txt", text="done").outcome == "held (held_before)"
    shell.run("./notes frob || echo ok")
    assert shell.check(0, text="ok").check.bare_absence


def test_a_listed_utility_is_the_product_only_if_the_settings_say_so(shell, agentqa_trial):
    configure(agentqa_trial, commands=("sort",))
    shell.run(["sort", "notes.db"])
    assert shell.check(text="Alpha").check.own_input
    assert 'If sort is the product, add it to "under_test"' in agentqa_trial.trial.bench.toolset(Shell).running.notes[0]
    configure(agentqa_trial, commands=("sort",), under_test=("sort",))
    shell.run(["sort", "notes.db"])
    assert not shell.check(text="Alpha").check.own_input


def test_the_end_of_long_output_is_kept(shell):
    receipt = python(shell, "print('\\x1b[31mline\\x1b[0m\\n' * 9000, 'middle', 'x\\n' * 9000, 'FATAL: late')")
    assert receipt.observed.endswith("FATAL: late") and len(receipt.observed) < 1700 and "x1b" not in receipt.observed
    assert receipt.artifacts[0].name == "stdout.txt"
    shell.check(text="middle")
    assert "middle" in shell.read(page=13).observed


def test_limits(shell, agentqa_trial):
    with pytest.raises(StepFailed, match="limit of 10,000,000 bytes"):
        shell.run(["yes"])
    configure(agentqa_trial, command_timeout=1.5)
    receipt = python(shell, "import time; print('so far', flush=True); time.sleep(60)")
    assert "command_timeout" in receipt.observed and "so far" in receipt.observed
    with pytest.raises(StepFailed):
        shell.check(text="so far")


def test_files_stay_in_the_workspace(shell, tmp_path):
    shell.run(["ln", "-s", tmp_path, "out"])
    for path in (str(tmp_path / "x"), "../../../x", "../../tmp/x", "out/x"):
        for step in (shell.read, lambda path: shell.write(path, ""), lambda path: shell.check(file=path)):
            with pytest.raises(HarnessError, match="outside the workspace"):
                step(path)


def test_a_recording_replays_and_fails_once_the_product_breaks(notes, model):
    trials(notes, "add")
    steps = [run("./notes", "list"), run("./notes", "add", "Lamp {{unique}}"), run("./notes", "list")]
    notes.run(model=model.will(fly(*steps, "shell.check(0, text='Lamp {{unique}}')"))).expect(0, passed=1)
    briefing = model.seen_by("pilot")[0]
    assert "programs (argv is a list): ./notes" in briefing and "snapshot(" not in briefing
    assert notes.run().expect(0, passed=1).trial["mode"] == "replay"
    notes.write("notes", TOOL.replace("rest[0] +", ""))
    assert notes.run().expect(1, failed=1).trial["verdict"] == "FAIL"


def test_the_pilot_runs_only_what_is_listed(notes, model):
    notes.configure(commands=["./notes list", "./missing"])
    scripts = {
        "other": run("./notes", "add", "x"),
        "shell": run("sh", "-c", "./notes list"),
        "steered": "shell.run(['./notes', 'list'], env={'PYTHONPATH': '.'})",
        "missing": run("./missing"),
    }
    trials(notes, *scripts)
    model.will(
        *(reply for step in list(scripts.values())[:3] for reply in (act(step), submit(), submit())),
        act(scripts["missing"]),
    )
    result = notes.run(model=model).expect(1, error=4)
    assert all(
        '"commands"' in trial["summary"] or "commands =" in trial["summary"] for trial in result.report["trials"]
    ), result.output


def test_no_way_round_the_product_passes(notes, model):
    notes.configure(commands=["*"])
    notes.write("test_unit.py", "def test(): pass")
    notes.write("build.sh", "#!/bin/sh\ncp notes made.py").chmod(0o755)
    good = ["shell.run('./notes list')", "shell.check(0, text='Alpha')"]
    scripts = {
        "honest": good,
        "built": ["shell.run('./build.sh')", "shell.run('./made.py list')", "shell.check(0, text='Alpha')"],
        "echo": ["shell.run('echo ok')", "shell.check(0, text='ok')"],
        "unit": ["shell.run('python -m py_compile test_unit.py')", "shell.check(0)"],
        "script": [
            "shell.write('scratch/a.py', 'print(6 * 7)')",
            "shell.run('python scratch/a.py')",
            "shell.check(0, text='42')",
        ],
        "planted": ["shell.run('printf 4%s 2 > out')", "shell.check(file='out', text='42')"],
        "source": ["shell.check(file='test_unit.py', text='pass')"],
        "edited": [*good, "shell.run('cp notes /tmp/n; echo >> notes; ./notes list; cp -p /tmp/n notes')"],
        "added": [*good, "shell.run('echo > sitecustomize.py')"],
    }
    trials(notes, *scripts)
    turns = [
        [act(*steps), submit()] if name in ("honest", "built", "edited", "added") else [act(*steps), submit(), submit()]
        for name, steps in scripts.items()
    ]
    model.will(*(turn for replies in turns for turn in replies)).evaluator = [judge(effect=False)]
    result = notes.run("trial.toml", model=model).expect(1, passed=2, xfailed=5, error=2)
    assert verdicts(result) == dict.fromkeys(scripts, "NOT_VERIFIED") | {"honest": "PASS", "built": "PASS"}
    assert "workspace_writable" in result.output and len(notes.recordings) == 2


@pytest.mark.parametrize("sandbox", ["off", pytest.param("on", marks=confined)])
def test_a_command_gets_no_key_and_leaves_no_process(notes, model, sandbox, tmp_path):
    notes.configure(commands=["*"], sandbox=sandbox, secrets=["PIN"], command_env=["WANTED"], command_timeout=1)
    notes.write(".env", "PIN=pin-4711\nWANTED=yes\nUNWANTED=no")
    trials(notes, "look")
    mark = f"sleep 61.{int(time.time())}"
    steps = ["env | cut -d= -f1 > names", f"{mark} & setsid {mark} &", f"setsid {mark} & {mark}"]
    model.will(act(*(f"shell.run({line!r})" for line in steps), "shell.read('names')"))
    extra = {"GH_TOKEN": "t", "DB": "postgres://al:pw@localhost/db", "COPY": KEY, "PLAIN": "1"}
    names = set(notes.run(model=model, env=extra).receipts()[-1]["observed"].split())
    assert {"WANTED", "PLAIN", "PATH"} <= names
    assert not names & {"OPENAI_API_KEY", "PIN", "UNWANTED", "GH_TOKEN", "DB", "COPY"}
    assert not [
        process for process in psutil.process_iter(["cmdline"]) if mark in " ".join(process.info["cmdline"] or ())
    ]


@confined
def test_what_the_sandbox_confines(notes, model, site, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    (home / "diary").write_text("private")
    notes.write(".env", "A=private")
    notes.write(".git/config", "private")
    notes.configure(commands=["*"])
    trials(notes, "look")
    fetch = f"import urllib.request; urllib.request.urlopen('{site.url}')"
    lines = {
        "touch made /tmp/made ~/made && python -c 'import pytest'": True,
        f"cat {notes.root}/notes.db": True,
        f"touch {notes.root}/made": False,
        f"grep -rs private {notes.root}/.env {notes.root}/.git {home} | grep private": False,
        f'python -c "{fetch}"': False,
    }
    # The loader obeys these in whichever program gets them, and so would in the one that starts the sandbox.
    logging = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": f"{home}/log", "WORDS": "a 'b' $c"}
    logged = act(f"shell.run(['printenv', 'WORDS'], env={logging!r})")
    model.will(logged, *(act(f"shell.run({line!r})") for line in lines))
    _, printed, *receipts = notes.run(model=model, env={"HOME": str(home)}).receipts()
    assert "a 'b' $c" in printed["observed"] and list(home.glob("log*")) == []
    assert [receipt["observed"].startswith("exit code 0") for receipt in receipts] == list(lines.values()), receipts
    assert [receipt.get("status") == "blocked" for receipt in receipts] == [False, False, True, False, True]
    assert site.requests == []


def test_what_a_workspace_holds(project, qa_shell, agentqa_trial, tmp_path):
    private = [".env", "a/.env.local", ".git/HEAD", "a/server.PEM", "id_rsa", ".npmrc", ".agentqa/runs/1/x", "big/x"]
    for name in [
        *private,
        "a/__recordings__/x",
        "a/kept.txt",
        "../lib/setup.py",
        "../lib/.env",
        "../unrelated/setup.py",
    ]:
        project.write(name, "x")
    project.write("package.json", json.dumps({"dependencies": {"lib": "file:../lib"}}))
    project.write("node_modules/.bin/hello", "#!/bin/sh\necho hi").chmod(0o755)
    for name, to in {"inner": project.root / "a/kept.txt", "outer": tmp_path / "unrelated", "sly": ".env"}.items():
        (project.root / name).symlink_to(to)
    agentqa_trial.trial.bench.root = project.root
    configure(agentqa_trial, workspace_exclude=("./big/",))
    copied = ["a/kept.txt", "inner", "node_modules", "package.json", "pyproject.toml"]
    qa_shell.run("cd .. && find . ! -type d | sort")
    qa_shell.check(equals="\n".join(["./lib/setup.py", *(f"./project/{name}" for name in copied)]))
    qa_shell.run("echo y > inner && hello")
    qa_shell.check(0, text="hi")
    workspace = qa_shell.variables["workspace"]
    agentqa_trial.close()
    assert (project.root / "a/kept.txt").read_text() == "x"
    assert not Path(workspace).exists()


def test_a_target_is_any_file_or_folder(project, model, tmp_path):
    (tmp_path / "report.csv").write_text("\ufefftotal;42\r\n")
    trials(project, "total")
    model.will(fly("shell.check(file='report.csv', text='total;42')")).evaluator = [judge(effect=False)]
    result = project.run(f"--agent-qa-target={tmp_path / 'report.csv'}", model=model).expect(0, passed=1)
    assert result.receipts()[0]["observed"].startswith("files: report.csv\n")
    for name in "abc":
        project.write(f"../many/part/{name}", "")
    result = project.run("--agent-qa-target=../many", env={"AGENTQA_WORKSPACE_FILES": "2"}).expect(1, error=1)
    assert "over the limit of 2 files; most is in part" in result.output


@pytest.mark.parametrize("sandbox", ["off", pytest.param("on", marks=confined)])
def test_a_command_ends_when_pytest_is_killed(notes, model, sandbox, tmp_path):
    notes.configure(commands=["sleep"], sandbox=sandbox)
    trials(notes, "hang")
    seconds = f"62.{time.time_ns()}"

    def sleepers():
        return [
            process for process in psutil.process_iter(["cmdline"]) if process.info["cmdline"] == ["sleep", seconds]
        ]

    with ThreadPoolExecutor() as pool:
        running = pool.submit(notes.run, model=model.will(act(run("sleep", seconds))), env={"TMPDIR": str(tmp_path)})
        while not (found := sleepers()):
            assert not running.done(), running.result().output
            time.sleep(0.05)
        ours = psutil.Process().children(recursive=True)
        next(parent for parent in found[0].parents() if parent in ours and parent.name() != "bwrap").kill()
    deadline = time.monotonic() + 20
    while sleepers() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert sleepers() == []


def test_a_secret_reaches_the_command_and_nothing_else(notes, model):
    password = 'c@n"ary &+é9'
    notes.configure(secrets=["PIN"])
    trials(notes, "pin")
    code = "import json; pin = os.environ['PIN']; print(len(pin), pin, json.dumps(pin), ('x' * 990 + pin) * 3); sys.exit(pin)"
    step = f"shell.run(['./notes', 'eval', {code!r}], env={{'PIN': '{{{{secret.PIN}}}}'}})"
    recorded = notes.run(model=model.will(fly(step, "shell.check(1, text='12 {{secret.PIN}}')")), env={"PIN": password})
    kept = [
        path.read_text()
        for path in [*notes.recordings, *recorded.folder.rglob("*.*")]
        if path.suffix in (".json", ".jsonl", ".txt")
    ]
    assert "c@n" not in "".join([*kept, str(model.requests), recorded.expect(0, passed=1).output])
    assert notes.run(env={"PIN": "rotated-1234"}).expect(0, passed=1).trial["mode"] == "replay"
