"""A user's project in a temporary folder, and real pytest processes run in it."""

import json
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name

import junitparser

_SECONDS = 90
_PLUGINS = ["-p", "agentqa"]
if version("pytest").startswith("8."):  # Subtests were still a plugin.
    _PLUGINS += ["-p", "subtests"]
# Forked from a process that has done the slow imports, a run costs a fraction of a cold one.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["support.warm"])


@dataclass
class Run:
    status: int
    output: str
    folder: Path

    @property
    def outcomes(self):
        last = [line for line in self.output.splitlines() if re.search(r" in \d[\d.]*s\b", line)][-1]
        counts = re.findall(r"(\d+) (passed|failed|xfailed|xpassed|skipped|error)", last)
        return {name: int(count) for count, name in counts}

    def expect(self, status=None, **outcomes):
        __tracebackhide__ = True
        assert self.outcomes == outcomes, self.output
        assert status is None or self.status == status, self.output
        return self

    @property
    def report(self):
        return json.loads((self.folder / "report.json").read_text())

    @property
    def trial(self):
        (only,) = self.report["trials"]
        return only

    def receipts(self, trial=None):
        lines = (self.folder / (trial or self.trial)["folder"] / "receipts.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    @property
    def junit(self):
        """The test cases of pytest's own --junitxml."""
        return [case for suite in junitparser.JUnitXml.fromfile(f"{self.folder}.xml") for case in suite]


class Project:
    def __init__(self, root):
        self.root = root / "project"
        self._runs = root / "runs"
        self._count = 0
        # Many apps here answer each visit differently, so a second attempt would meet another app.
        self._settings = {"wait": 0.5, "rehearse": False, "jobs": 1}
        # Under tox, TOX_ENV_DIR would give all projects one pytest cache.
        ours = ("AGENTQA_", "PYTEST_", "OPENAI_", "ANTHROPIC_", "TOX_")
        self.environment = {key: value for key, value in os.environ.items() if key != "CI" and not key.startswith(ours)}
        self.environment["COLUMNS"] = "160"
        self.configure()

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def configure(self, pytest="", **settings):
        self._settings |= settings
        lines = "\n".join(f"{key} = {_toml(value)}" for key, value in self._settings.items() if value is not None)
        self.write("pyproject.toml", f"[tool.pytest.ini_options]\n{pytest}\n[tool.agentqa]\n{lines}\n")

    @property
    def recordings(self):
        return sorted(self.root.rglob("__recordings__/*/*.json"))

    def run(self, *arguments, model=None, env=None, cold=False, flag=True, seconds=_SECONDS):
        """`cold`: a fresh interpreter with every installed plugin. Otherwise name the others that you need with -p."""
        self._count += 1
        folder = self._runs / str(self._count)
        self._runs.mkdir(exist_ok=True)
        arguments = [
            *(["--agent-qa", f"--agent-qa-out={folder}", f"--junitxml={folder}.xml"] * flag),
            *map(str, arguments),
        ]
        environment = self.environment | (model.environment if model else {}) | (env or {})
        if cold:
            done = self.command("-m", "pytest", *arguments, env=environment)
            return Run(done.returncode, done.stdout + done.stderr, folder)
        return self._forked("pytest:main", [*_PLUGINS, *arguments], environment, folder, seconds)

    def warm_agentqa(self, *arguments, env=None, seconds=_SECONDS):
        """For a command that runs pytest several times."""
        self._runs.mkdir(exist_ok=True)
        environment = self.environment | {"PYTEST_ADDOPTS": " ".join(_PLUGINS)} | (env or {})
        return self._forked("pytest_agentqa.cli:main", arguments, environment, self._runs / "command", seconds)

    def _forked(self, main, arguments, environment, folder, seconds):
        log = Path(f"{folder}.log")
        process = _FORKS.Process(target=_in_fork, args=(main, arguments, self.root, environment, log))
        process.start()
        process.join(seconds)
        if process.is_alive():
            process.kill()
            raise TimeoutError(f"pytest did not end in {seconds} s:\n{log.read_text()}")
        return Run(process.exitcode, log.read_text(), folder)

    def agentqa(self, *arguments, **options):
        return self.command("-m", "pytest_agentqa", *arguments, **options)

    def command(self, *arguments, env=None, **options):
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=self.root,
            env=self.environment | (env or {}),
            capture_output=True,
            text=True,
            timeout=_SECONDS,
            check=False,
            **options,
        )


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value)


def _in_fork(main, arguments, root, environment, log):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background is started ignoring it.
    os.chdir(root)
    os.environ.clear()
    os.environ.update(environment, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    sys.path.insert(0, str(root))
    sys.dont_write_bytecode = True  # A test may rewrite a module within the second by which bytecode is dated.
    with log.open("w") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    sys.exit(resolve_name(main)(arguments))
