"""Times whole suites of replays beside the pytest-playwright tests that they were recorded from: `tox -e suites`."""

import argparse
import compileall
import ctypes
import importlib
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import psutil

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1]))

from apps import APPS, PASSWORD  # noqa: E402
from support.model import ScriptedModel, fly, submit, text_of  # noqa: E402
from transcript import trials_of  # noqa: E402

import pytest_agentqa  # noqa: E402

# Each side loads the plugins that installing it brings, and no others.
PLAYWRIGHT = "-p playwright"
OURS = "-p agentqa -p asyncio -p anyio -p pytest_html.plugin -p html_fixtures -p metadata --agent-qa"
CONTENDERS = {
    "Playwright": PLAYWRIGHT,
    "ours, jobs=1": f"{OURS} --agent-qa-jobs=1",
    "ours": OURS,
    "Playwright, -n 2": f"{PLAYWRIGHT} -p xdist -n 2",
    "ours, jobs=4": f"{OURS} --agent-qa-jobs=4",
    "ours, -n 2": f"{OURS} -p xdist -n 2",
}
# Each side of a row is the fastest of its contenders.
ROWS = {
    "serial": ("One at a time", ["ours, jobs=1"], ["Playwright"]),
    "default": ("Default settings", ["ours"], ["Playwright"]),
    "best": ("Each at its best", ["ours, jobs=4", "ours, -n 2"], ["Playwright", "Playwright, -n 2"]),
}
SETTINGS = """[tool.pytest.ini_options]

[tool.agentqa]
secrets = ["SUITE_PASSWORD"]
keep_runs = 3

[tool.agentqa.personas.member]
form = "{app.login}"
username = "{app.user}"
password = "{{{{secret.SUITE_PASSWORD}}}}"
"""
SCENARIO = '[[scenario]]\nname = "{}"\nlogin_persona = "member"\nstarting_url = {}\ncriteria = [{}]\n\n'
PR_SET_CHILD_SUBREAPER = 36


class Suite:
    """One app, with a project for each side."""

    def __init__(self, name, scratch, options):
        self.name, self.options = name, options
        self.app = APPS[name](scratch, options)
        self.trials = trials_of(importlib.import_module(f"test_{name}"))
        self.ours, self.theirs = options.cache / name / "agentqa", options.cache / name / "playwright"
        for folder in (self.ours, self.theirs):
            folder.mkdir(parents=True, exist_ok=True)
        for file in ("conftest.py", f"test_{name}.py"):
            shutil.copy2(HERE / file, self.theirs)
        (self.theirs / "pytest.ini").touch()
        (self.ours / "pyproject.toml").write_text(SETTINGS.format(app=self.app))
        (self.ours / "trial.toml").write_text(
            "".join(
                SCENARIO.format(name, json.dumps(trial["start"]), json.dumps(trial["criterion"]))
                for name, trial in self.trials.items()
            )
        )

    def record(self):
        """A scripted pilot takes the steps of each test that has no recording, or has changed since it was recorded."""
        recorded = self.ours.parent / "recorded.json"
        before = json.loads(recorded.read_text()) if recorded.exists() and not self.options.record else {}
        recordings = {name: self.ours / f"__recordings__/trial.toml/{name}.json" for name in self.trials}
        for name, recording in recordings.items():
            if before.get(name) != self.trials[name]:
                recording.unlink(missing_ok=True)
        recorded.write_text(json.dumps(self.trials))
        if missing := [f"trial.toml::{name}" for name, recording in recordings.items() if not recording.exists()]:
            print(f"{self.name}: recording {len(missing)} trials", file=sys.stderr)
            with closing(ScriptedModel()) as model:
                model.will(*[self._pilot] * 10 * len(missing))
                self.run(f"{OURS} --agent-qa-strict {shlex.join(missing)}", model.environment)
        if not all(recording.exists() for recording in recordings.values()):
            raise SystemExit(f"{self.name}: some trials were not recorded.")

    def _pilot(self, request):
        if any(message["role"] == "assistant" for message in request["messages"]):
            return submit()
        (trial,) = [each for each in self.trials.values() if each["criterion"].split("{{")[0] in text_of(request)]
        return fly(*trial["steps"])

    def environment(self, url):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        environment |= {"SUITE_LOGIN": self.app.login, "SUITE_USER": self.app.user, "SUITE_PASSWORD": PASSWORD}
        environment |= {"AGENTQA_URL": url, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return environment | ({"AGENTQA_BROWSER": self.options.browser} if self.options.browser else {})

    def run(self, arguments, model=None):
        command = [sys.executable, "-m", "pytest", "-q", *shlex.split(arguments)]
        if not model:
            command += shlex.split(self.options.pytest)
        with self.app.running() as (server, url):
            folder = self.ours if "--agent-qa" in command else self.theirs
            environment = self.environment(url) | (model or {"AGENTQA_MODE": "replay"})
            app_before, own_before, started = cpu_of(server), cpu_of_children(), time.perf_counter()
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
            seconds = time.perf_counter() - started
            psutil.wait_procs([each for each in psutil.Process().children() if each.pid != server.pid], timeout=5)
            row = {"seconds": seconds, "own": cpu_of_children() - own_before, "app": cpu_of(server) - app_before}
        if done.returncode or self.options.pytest:
            print(done.stdout, done.stderr, file=sys.stderr)
        return row | {"passed": done.returncode == 0}

    def serve(self):
        with self.app.running() as (server, url):
            added = {name: value for name, value in self.environment(url).items() if os.environ.get(name) != value}
            print("export", *(f"{name}={shlex.quote(value)}" for name, value in added.items()))
            print(f"cd {self.ours} && pytest {OURS}\ncd {self.theirs} && pytest {PLAYWRIGHT}", flush=True)
            server.wait()


def cpu_of(process):
    times = process.cpu_times()
    return times.user + times.system + times.children_user + times.children_system


def cpu_of_children():
    times = os.times()
    return times.children_user + times.children_system


def report(runs, rows):
    def median(app, contender, key="seconds"):
        return statistics.median(run[key] for run in runs[app][contender])

    print("| App | Contender | Green runs | Seconds | Range | CPU seconds | Tests' | App's | Cores busy |")
    print("|---" * 9 + "|")
    for app, contenders in runs.items():
        for contender, own_runs in contenders.items():
            seconds, own, served = (median(app, contender, key) for key in ("seconds", "own", "app"))
            times = [run["seconds"] for run in own_runs]
            print(
                f"| {app} | {contender} | {sum(run['passed'] for run in own_runs)}/{len(own_runs)} | {seconds:.1f} "
                f"| {min(times):.1f} to {max(times):.1f} | {own + served:.1f} | {own:.1f} | {served:.1f} "
                f"| {(own + served) / seconds:.2f} of {os.cpu_count()} |"
            )
    print("\n| Over pytest-playwright |", " | ".join(runs), "|\n" + "|---" * (len(runs) + 1) + "|")
    for title, *sides in rows:
        fastest = [[min(median(app, contender) for contender in side) for side in sides] for app in runs]
        print(f"| {title} |", " | ".join(f"{ours / theirs:.2f}" for ours, theirs in fastest), "|")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--app", action="append", choices=APPS, help="may be repeated; all by default")
    parser.add_argument("--row", action="append", choices=ROWS, help="may be repeated; all by default")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cache", type=Path, default=HERE.parents[2] / ".tox/suite-projects", help="keeps recordings")
    parser.add_argument("--record", action="store_true", help="record every trial again")
    parser.add_argument("--serve", action="store_true", help="only start the first app, and say how to run each side")
    parser.add_argument("--pytest", default="", help="more arguments for both sides, whose output is then shown")
    parser.add_argument("--gitea", default="gitea")
    parser.add_argument("--browser", default=shutil.which("chromium-headless-shell"), help="for both sides")
    options = parser.parse_args()
    options.cache = options.cache.resolve()
    return options


def main():
    options = parse_options()
    rows = [ROWS[name] for name in options.row or ROWS]
    contenders = [name for name in CONTENDERS if any(name in (*ours, *theirs) for _, ours, theirs in rows)]
    compileall.compile_dir(Path(pytest_agentqa.__file__).parent, quiet=1)  # As an installer does.
    if sys.platform == "linux":  # Chromium's processes outlive their parents, and their CPU time would be lost.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    runs = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.app or APPS:
            suite = Suite(name, Path(scratch), options)
            suite.record()
            if options.serve:
                return suite.serve()
            for contender in contenders * options.rounds:
                runs[name][contender].append(run := suite.run(CONTENDERS[contender]))
                print(f"{name}: {contender}: {run['seconds']:.1f} s", file=sys.stderr)
    report(runs, rows)
    if not all(run["passed"] for app in runs.values() for own_runs in app.values() for run in own_runs):
        raise SystemExit("Some runs were red, so their times mean nothing.")
    return None


if __name__ == "__main__":
    main()
