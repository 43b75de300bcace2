"""The variables that commands get."""

import os
import re
import sys
from pathlib import Path

from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.shell.workspace import Workspace

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS(W|PHRASE|$)|_PWD$|CREDENTIAL|AUTH(?!OR_)|COOKIE|_PAT$|DSN$", re.I)
_NOT_PASSED_ON = re.compile(r"AGENTQA_|PYTEST_|XDG_|(OLD)?PWD$|FORCE_COLOR$|CLICOLOR")
_ADDRESS_WITH_PASSWORD = re.compile(r"://[^/\s]*@")
_PROGRAM_FOLDERS = (".venv/bin", "venv/bin", ".venv/Scripts", "venv/Scripts", "node_modules/.bin")


def environment_for(bench: TrialContext, workspace: Workspace) -> dict[str, str]:
    settings = bench.settings
    withheld = {*settings.secrets, *(value for key, value in vars(settings).items() if key.endswith("_key_env"))}
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not (name in withheld or _NOT_PASSED_ON.match(name) or _looks_secret(name, value))
        and (name == "PATH" or bench.redact(value) == value)
    }
    own = {
        "HOME": str(workspace.home),
        "TMPDIR": str(workspace.tmp),
        "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE", str(Path.home() / ".local")),
        "PYTHONDONTWRITEBYTECODE": "1",
        # Output must not depend on the terminal in which pytest was started.
        "NO_COLOR": "1",
        "TERM": "dumb",
        "COLUMNS": "120",
    }
    asked = {name: bench.environment[name] for name in settings.command_env if name in bench.environment}
    for name, value in asked.items():
        if _looks_secret(name, value):
            bench.hide(name, value)
    return inherited | own | asked | {"PATH": _search_path(workspace.survey.home, bench.root)}


def _looks_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _ADDRESS_WITH_PASSWORD.search(value))


def _search_path(*projects: Path) -> str:
    """The project's environment, then pytest's, whether or not either is activated. Never the current folder."""
    own = [project / each for project in projects for each in _PROGRAM_FOLDERS if (project / each).is_dir()]
    folders = [*own, Path(sys.executable).parent, *map(Path, os.get_exec_path())]
    return os.pathsep.join(dict.fromkeys(str(each) for each in folders if each.is_absolute()))
