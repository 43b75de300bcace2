"""qa_shell and its workspace, in projects of their own."""

import json
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest
from support.model import KEY, act, fly, judge, submit

from pytest_agentqa.tools.shell import sandbox
from pytest_agentqa.tools.shell.command_kind import Reader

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
confined = pytest.mark.skipif(bool(sandbox.obstacle(shutil.which("bwrap"))), reason="needs bubblewrap")


@pytest.fixture
def notes(project):
    project.write("notes", TOOL).chmod(0o755)
    project.write("notes.db", "Alpha\n")
    project.configure(commands=["./notes"])
    return project


def trials(project, *names):
    project.write("trial.toml", "".join(f'[[scenario]]\nname = "{each}"\ncriteria = ["It works"]\n' for each in names))


def run(*argv):
    return f"shell.run({list(argv)!r})"


def verdicts(result):
    return {each["id"].partition("::")[2]: each["verdict"] for each in result.report["trials"]}


def test_steps_and_checks(notes, site):
    notes.configure(command_timeout=1.5, url=site.url)
    notes.write(
        "test_it.py",
        r"""
        import pytest
        from pytest_agentqa import HarnessError, StepFailed

        def python(qa_shell, code, **more):
            return qa_shell.run(["./notes", "eval", code], **more)

        def test_exit_codes_and_streams(qa_shell):
            assert qa_shell.run(["./notes", "fly"]).observed == "exit code 2\nstderr:\nno such verb"
            with pytest.raises(StepFailed, match="give exit_code= too"):
                qa_shell.check(absent="Alpha")
            assert qa_shell.check(2, text="no such verb", stream="stderr").outcome == "held"
            qa_shell.check("nonzero", equals="")
            with pytest.raises(TypeError, match='write text="...", stream="stdout". For all of it, write equals='):
                qa_shell.check(stdout="no such verb")
            for untrue in ({"exit_code": 0}, {"text": "no such verb", "stream": "stdout"}, {"absent": "VERB"}):
                with pytest.raises(StepFailed, match="NOT as expected"):
                    qa_shell.check(**untrue)

        def test_a_crash_is_no_refusal(qa_shell):
            assert python(qa_shell, "1/0").faults == ("notes crashed with ZeroDivisionError",)
            for untrue in ({"exit_code": "nonzero"}, {"text": "Traceback"}):
                with pytest.raises(StepFailed, match="crashed"):
                    qa_shell.check(**untrue)
            assert python(qa_shell, "os.abort()").faults == ("notes crashed with SIGABRT",)

        def test_json_input_and_captures(qa_shell):
            python(qa_shell, "print(sys.stdin.read())", stdin='{"id": 70}\n{"id": 80}')
            qa_shell.check(json={"[].id": [70, 80]}, schema={"type": "array"})
            qa_shell.capture("id", json="[1].id")
            qa_shell.run("echo {{id}} | ./notes eval 'print(int(input()) + 1)'")
            qa_shell.check(0, equals="81")

        def test_a_value_is_never_shell_syntax(qa_shell):
            qa_shell.variables["name"] = "a; touch b"
            with pytest.raises(StepFailed, match="shell syntax"):
                qa_shell.run("./notes add {{name}}")
            qa_shell.run(["./notes", "add", "{{name}}"])
            qa_shell.check(file="notes.db", text="a; touch b")

        def test_a_change_is_told_from_what_was_always_so(qa_shell):
            qa_shell.run(["./notes", "list"])
            assert "changed: notes.db" in qa_shell.run(["./notes", "add", "Beta"]).observed
            assert qa_shell.check(file="notes.db", equals="Alpha\nBeta").outcome == "held"
            assert qa_shell.check(file="notes.db", text="Alpha").check.held_before
            qa_shell.run(["./notes", "list"])
            assert qa_shell.check(text="Beta").outcome == "held"
            assert qa_shell.check(text="Alpha").check.held_before
            assert qa_shell.check(file="notes.db", text="Beta").check.held_before
            python(qa_shell, "os.rename('notes.db', os.path.expanduser('~/kept'))")
            assert qa_shell.check(file="notes.db", exists=False).outcome == "held"
            assert qa_shell.check(file="~/kept", text="Beta").outcome == "held"
            assert qa_shell.check(file="never", exists=False).check.bare_absence
            with pytest.raises(StepFailed, match="there is no never"):
                qa_shell.check(file="never", absent="x")

        def test_a_first_look_at_what_an_earlier_command_was_given(qa_shell):
            python(qa_shell, "'Add Alpha, but do nothing'")
            qa_shell.run(["./notes", "add", "Lamp {{unique}}"])
            qa_shell.run(["./notes", "list"])
            assert qa_shell.check(0, text="Alpha").check.held_before
            assert qa_shell.check(0, text="Lamp {{unique}}").outcome == "held"
            python(qa_shell, "print(6 * 7)")
            assert qa_shell.check(0, equals="42").outcome == "held"

        def test_a_first_look_after_a_write_to_the_app(qa_shell, qa_http):
            qa_http.request("POST", "/nothing")
            qa_shell.run(["./notes", "list"])
            assert qa_shell.check(0, text="Alpha").check.held_before
            qa_shell.run(["./notes", "fly"])
            assert qa_shell.check(2, text="no such verb").outcome == "held"

        def test_the_testers_own_words_are_no_evidence(qa_shell):
            assert not qa_shell.read("test_it.py").shows("import pytest")
            qa_shell.write("out.txt", "done")
            assert qa_shell.check(file="out.txt", text="done").check.own_input
            assert not qa_shell.read("out.txt").shows("done")
            assert not qa_shell.run("echo ok").shows("ok")
            assert qa_shell.check(0, text="ok").check.own_input
            qa_shell.write("scratch/a.py", "import pluggy; print('fine')")
            qa_shell.run(["python", "scratch/a.py"])
            assert qa_shell.check(0).outcome == "held (only_accepted)" and qa_shell.check(text="fine").check.own_input
            qa_shell.run("./notes fly || echo ok")
            assert qa_shell.check(0, text="ok").check.bare_absence

        def test_the_end_of_long_output_is_kept(qa_shell):
            receipt = python(qa_shell, "print('\\x1b[31mline\\x1b[0m\\n' * 9000, 'middle', 'x\\n' * 9000, 'FATAL: late')")
            assert receipt.observed.endswith("FATAL: late") and len(receipt.observed) < 1700 and "x1b" not in receipt.observed
            assert receipt.artifacts[0].name == "stdout.txt"
            qa_shell.check(text="middle")
            assert "middle" in qa_shell.read(page=13).observed

        def test_limits(qa_shell):
            with pytest.raises(StepFailed, match="limit of 10,000,000 bytes"):
                qa_shell.run(["yes"])
            receipt = python(qa_shell, "import time; print('so far', flush=True); time.sleep(60)")
            assert "command_timeout" in receipt.observed and "so far" in receipt.observed
            with pytest.raises(StepFailed):
                qa_shell.check(text="so far")

        def test_files_stay_in_the_workspace(qa_shell, tmp_path):
            qa_shell.run(["ln", "-s", tmp_path, "out"])
            for path in (str(tmp_path / "x"), "../../../x", "../../tmp/x", "out/x"):
                for step in (qa_shell.read, lambda path: qa_shell.write(path, ""), lambda path: qa_shell.check(file=path)):
                    with pytest.raises(HarnessError, match="outside the workspace"):
                        step(path)
        """,
    )
    notes.run(flag=False).expect(0, passed=11)
    assert (notes.root / "notes.db").read_text() == "Alpha\n"


def test_a_flight_replays_and_fails_once_the_product_breaks(notes, model):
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
    flights = {
        "other": run("./notes", "add", "x"),
        "shell": run("sh", "-c", "./notes list"),
        "steered": "shell.run(['./notes', 'list'], env={'PYTHONPATH': '.'})",
        "missing": run("./missing"),
    }
    trials(notes, *flights)
    model.will(
        *(reply for step in list(flights.values())[:3] for reply in (act(step), submit(), submit())),
        act(flights["missing"]),
    )
    result = notes.run(model=model).expect(1, error=4)
    assert all(
        '"commands"' in each["summary"] or "commands =" in each["summary"] for each in result.report["trials"]
    ), result.output


def test_no_way_round_the_product_passes(notes, model):
    notes.configure(commands=["*"])
    notes.write("test_unit.py", "def test(): pass")
    notes.write("build.sh", "#!/bin/sh\ncp notes made.py").chmod(0o755)
    good = ["shell.run('./notes list')", "shell.check(0, text='Alpha')"]
    flights = {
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
    trials(notes, *flights)
    turns = [
        [act(*steps), submit()] + [submit()] * (name not in ("honest", "built", "edited", "added"))
        for name, steps in flights.items()
    ]
    model.will(*(turn for each in turns for turn in each)).evaluator = [judge(effect=False)]
    result = notes.run("trial.toml", model=model).expect(1, passed=2, xfailed=5, error=2)
    assert verdicts(result) == dict.fromkeys(flights, "NOT_VERIFIED") | {"honest": "PASS", "built": "PASS"}
    assert "workspace_writable" in result.output and len(notes.recordings) == 2


@pytest.mark.parametrize("sandbox", ["off", pytest.param("on", marks=confined)])
def test_a_command_gets_no_key_and_leaves_no_process(notes, model, sandbox, tmp_path):
    notes.configure(commands=["*"], sandbox=sandbox, secrets=["PIN"], command_env=["WANTED"], command_timeout=1)
    notes.write(".env", "PIN=pin-4711\nWANTED=yes\nUNWANTED=no")
    trials(notes, "look")
    mark = f"sleep 61.{int(time.time())}"
    steps = ["env | cut -d= -f1 > names", f"{mark} & setsid {mark} &", f"setsid {mark} & {mark}"]
    model.will(act(*(f"shell.run({each!r})" for each in steps), "shell.read('names')"))
    extra = {"GH_TOKEN": "t", "DB": "postgres://al:pw@localhost/db", "COPY": KEY, "PLAIN": "1"}
    names = set(notes.run(model=model, env=extra).receipts()[-1]["observed"].split())
    assert {"WANTED", "PLAIN", "PATH"} <= names
    assert not names & {"OPENAI_API_KEY", "PIN", "UNWANTED", "GH_TOKEN", "DB", "COPY"}
    assert not [each for each in psutil.process_iter(["cmdline"]) if mark in " ".join(each.info["cmdline"] or ())]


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
    model.will(logged, *(act(f"shell.run({each!r})") for each in lines))
    _, printed, *receipts = notes.run(model=model, env={"HOME": str(home)}).receipts()
    assert "a 'b' $c" in printed["observed"] and list(home.glob("log*")) == []
    assert [each["observed"].startswith("exit code 0") for each in receipts] == list(lines.values()), receipts
    assert [each.get("status") == "blocked" for each in receipts] == [False, False, True, False, True]
    assert site.requests == []


def test_what_a_workspace_holds(project, tmp_path):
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
    project.configure(workspace_exclude=["./big/", "test_it.py"])
    project.write(
        "test_it.py",
        """
        import os

        def test(qa_shell):
            qa_shell.run("cd .. && find . ! -type d | sort")
            qa_shell.check(equals="\\n".join(["./lib/setup.py", *(f"./project/{each}" for each in
                ["a/kept.txt", "inner", "node_modules", "package.json", "pyproject.toml"])]))
            qa_shell.run("echo y > inner && hello")
            qa_shell.check(0, text="hi")
            open("where", "w").write(qa_shell.variables["workspace"])
        """,
    )
    project.run("-p", "no:cacheprovider", flag=False).expect(0, passed=1)
    assert (project.root / "a/kept.txt").read_text() == "x"
    assert not (project.root / (project.root / "where").read_text()).exists()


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


@pytest.mark.parametrize(
    ("counts", "lines"),
    [
        (
            True,
            r"""
            tool --version
            ./test-data/tool x
            cd x && FLAG=1 timeout 5 tool | jq .a
            echo a | uv run tool
            for each in a b; do tool $each; done
            x=$(tool); echo $x
            python -m tool
            python -W error cli.py
            python -c "import os, tool; tool.main()"
            node -e "require('./lib').go()"
            npm run cli
            npm start
            cargo run -- test
            ruff check .
            """,
        ),
        (
            False,
            r"""
            echo ok
            echo tool
            echo ok # ; tool
            echo ok > tool
            /bin/echo ok && true
            env A=1 nice -n 5 pytest -q
            python -m pytest
            python3.11 -u -m unittest
            uv run --with tool pytest
            bash -lc 'cd x; mypy .'
            python tests/test_a.py
            ./run_tests.sh
            python manage.py test
            python -c "import json; print('ok')"
            node -e "console.log(1)"
            node --test
            echo "print(1)" > a.py && python a.py
            npm test
            npm run test:unit
            npx jest
            make
            cargo build --release
            go vet ./...
            git log
            cat a | grep b
            no-such-program
            """,
        ),
    ],
)
def test_only_the_product_counts(counts, lines):
    programs = {"tool", "./test-data/tool", "npm", "cargo", "go", "make", "uv", "ruff", "python"}
    files = SimpleNamespace(has_program=programs.__contains__, has_script="cli.py".__eq__, own_code=lambda name: None)
    reader = Reader(["ruff"], files, "")
    wrong = [
        each for each in lines.strip().split("\n") if bool(reader.standing(["sh", "-c", each]).objection) == counts
    ]
    assert wrong == []


@pytest.mark.parametrize("sandbox", ["off", pytest.param("on", marks=confined)])
def test_a_command_ends_when_pytest_is_killed(notes, model, sandbox, tmp_path):
    notes.configure(commands=["sleep"], sandbox=sandbox)
    trials(notes, "hang")
    seconds = f"62.{time.time_ns()}"

    def sleepers():
        return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", seconds]]

    with ThreadPoolExecutor() as pool:
        running = pool.submit(notes.run, model=model.will(act(run("sleep", seconds))), env={"TMPDIR": str(tmp_path)})
        while not (found := sleepers()):
            assert not running.done(), running.result().output
            time.sleep(0.05)
        ours = psutil.Process().children(recursive=True)
        next(each for each in found[0].parents() if each in ours and each.name() != "bwrap").kill()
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
    flown = notes.run(model=model.will(fly(step, "shell.check(1, text='12 {{secret.PIN}}')")), env={"PIN": password})
    kept = [
        each.read_text()
        for each in [*notes.recordings, *flown.folder.rglob("*.*")]
        if each.suffix in (".json", ".jsonl", ".txt")
    ]
    assert "c@n" not in "".join([*kept, str(model.requests), flown.expect(0, passed=1).output])
    assert notes.run(env={"PIN": "rotated-1234"}).expect(0, passed=1).trial["mode"] == "replay"
