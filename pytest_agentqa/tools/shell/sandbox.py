"""What a command can reach: its variables, and under bubblewrap no home, secret file or other process."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from pytest_agentqa.core.context_options import zone_variable
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.shell.workspace import Workspace, walk

_BASICS = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--ro-bind", "/", "/")
_OWN_DEVICES = ("--dev", "/dev", "--proc", "/proc")
_HIDDEN = ("/home", "/root", "/tmp", "/var/tmp", "/run", "/mnt", "/media")
# These hold programs, and credentials beside them.
_WITH_CREDENTIALS = (".local", ".cargo", ".config", ".docker")
_CARRIED = "AGENTQA_SET_"
_READ_ONLY = re.compile("read-only file system", re.IGNORECASE)
_NO_NETWORK = re.compile(
    "network is unreachable|connection refused|name resolution|not resolve host|n.t connect to|ECONNREFUSED|EAI_AGAIN",
    re.IGNORECASE,
)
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
        **zone_variable(bench.context_options.get("timezone_id")),
    }
    asked = {name: bench.environment[name] for name in settings.command_env if name in bench.environment}
    for name, value in asked.items():
        if _looks_secret(name, value):
            bench.hide(name, value)
    return inherited | own | asked | {"PATH": _search_path(workspace.selection.home, bench.root)}


def _looks_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _ADDRESS_WITH_PASSWORD.search(value))


def _search_path(*projects: Path) -> str:
    """The project's environment, then pytest's, whether or not either is activated. Never the current folder."""
    own = [project / name for project in projects for name in _PROGRAM_FOLDERS if (project / name).is_dir()]
    folders = [*own, Path(sys.executable).parent, *map(Path, os.get_exec_path())]
    return os.pathsep.join(dict.fromkeys(str(folder) for folder in folders if folder.is_absolute()))


@cache
def why_unavailable(bubblewrap: str | None) -> str:
    """Why commands can't be confined here, or "" if they can."""
    if not bubblewrap:
        return "bubblewrap (bwrap) is not installed"
    probe = subprocess.run([bubblewrap, *_BASICS, *_OWN_DEVICES, "true"], capture_output=True, text=True, check=False)
    return f"bubblewrap does not work here ({probe.stderr.strip()})" if probe.returncode else ""


def confinement(
    bubblewrap: str, workspace: Workspace, root: Path, settings: Settings, environment: Mapping[str, str]
) -> list[str]:
    """What goes before a command, so that it can write only to the workspace."""
    root, found = root.resolve(), workspace.selection
    folders = {Path(folder).resolve() for folder in (*_HIDDEN, Path.home(), tempfile.gettempdir())}
    hidden = {folder for folder in folders if folder.is_dir() and folder != folder.parent}
    # A package installed in editable mode is loaded from the original.
    originals = {*found.roots, root} - hidden - {Path("/")}
    wanted = [
        *originals,
        *_installed(settings, environment),
        *(path for path, kind in found.entries.items() if kind == "environment"),
    ]
    wanted += [root / Path(path).expanduser() for path in settings.sandbox_paths]
    shown = {
        form
        for path in wanted
        for form in (Path(os.path.normpath(path)), path.resolve())
        if form.exists() and form not in hidden and any(form.is_relative_to(folder) for folder in hidden)
    }
    mounts = {path: ["--tmpfs", str(path)] for path in hidden}
    mounts |= {path: ["--ro-bind", str(path), str(path)] for path in _outermost(shown, hidden)}
    private = {path.resolve() for top in originals for path, kind in walk(top, settings) if kind == "private"}
    masks = [
        ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
        for path in _outermost({path for path in private if path.exists()}, set())
    ]
    steps = [*(mounts[path] for path in sorted(mounts)), *masks, ["--bind", str(workspace.base), str(workspace.base)]]
    network = ["--share-net"] if _has_network(settings) else []
    return [bubblewrap, *_BASICS, *network, *_OWN_DEVICES, *(word for step in steps for word in step)]


def with_variables(argv: Sequence[str], variables: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """A step's variables travel under other names until they are inside, since some would steer bubblewrap itself."""
    if not variables:
        return list(argv), {}
    restoring = "".join(f'export {name}="${_CARRIED}{name}"; unset {_CARRIED}{name}; ' for name in variables)
    carried = {_CARRIED + name: value for name, value in variables.items()}
    return ["/bin/sh", "-c", f'{restoring}exec "$@"', "agentqa", *argv], carried


def refusal_in(errors: str, settings: Settings) -> str:
    """What a failed command's errors show the sandbox to have refused, which is no failure of the product."""
    if errors.startswith("bwrap: "):
        return 'The sandbox could not start it. See "sandbox_paths" and "sandbox".'
    if _READ_ONLY.search(errors):
        return 'It tried to write outside the workspace. To allow that, set sandbox = "off".'
    if _NO_NETWORK.search(errors) and not _has_network(settings):
        return "It has no network. To allow that, set command_network = true."
    return ""


def _has_network(settings: Settings) -> bool:
    return "*" not in settings.commands if settings.command_network is None else settings.command_network


def _installed(settings: Settings, environment: Mapping[str, str]) -> Iterator[Path]:
    """Where programs and their libraries are."""
    yield from (Path(sys.prefix), Path(sys.base_prefix), Path("/etc/resolv.conf").resolve())
    yield Path(environment["PYTHONUSERBASE"]) / "lib"
    yield from (Path(path) for path in environment.get("PYTHONPATH", "").split(os.pathsep) if Path(path).is_absolute())
    folders = [Path(path) for path in environment["PATH"].split(os.pathsep)]
    listed = (
        shutil.which(command.split()[0], path=environment["PATH"]) for command in settings.commands if command.strip()
    )
    # pipx and uv link a program into a folder on the path, and an environment's python is a link too.
    folders += [Path(program).resolve().parent for program in listed if program]
    folders += [(folder / "python").resolve().parent for folder in folders if (folder / "python").exists()]
    for folder in folders:
        yield folder
        if folder.name in ("bin", "shims") and folder.parent.name not in _WITH_CREDENTIALS:
            yield folder.parent


def _outermost(paths: set[Path], hidden: Iterable[Path]) -> list[Path]:
    """Those that another of them does not already cover."""
    marked = paths | set(hidden)
    return sorted(path for path in paths if next((up for up in path.parents if up in marked), None) not in paths)
