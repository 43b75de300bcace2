"""What kind of project this is, from its files. None of its code is run."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.files import read_text

_DEEPEST = 3
_PASSED_OVER = {"node_modules", "site-packages", "tests", "test", "docs", "examples", "build", "dist", "migrations"}
_USUAL_MODULES = ("manage", "main", "app", "__init__", "wsgi", "asgi", "server", "api")
_INSTANCE = re.compile(r"^(\w+)\s*(?::[^=\n]+)?=\s*(?:\w+\.)?(FastAPI|Flask)\(", re.MULTILINE)
_FACTORY = re.compile(r"^def (\w+)\(.*\n(?:(?:[ \t)].*)?\n)*?[ \t].*\b(FastAPI|Flask)\(", re.MULTILINE)
_SCRIPTS = ("dev", "start", "serve")
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
# Any other script gets the port from PORT, which `serve` sets.
_PORT_OPTIONS = {
    r"vite|astro|nuxi|nuxt|ng serve|react-router dev|vue-cli-service|webpack": "--host 127.0.0.1 --port {port}",
    r"next": "--hostname 127.0.0.1 --port {port}",
}
_TICKET_FOLDERS = ("tickets", "stories", "docs/tickets", "docs/stories", "project/tickets", "backlog/tasks")


@dataclass(frozen=True)
class App:
    """An app that was found in the project, and how to start it."""

    kind: str
    found_in: str
    serve: str
    prepare: str = ""
    """What a fresh checkout needs before the app can start."""


def find_app(root: Path) -> App | None:
    modules = sorted(_modules(root), key=_likeliest_first)
    return next(_python_apps(root, modules), None) or _node_app(root)


def find_tickets(root: Path) -> list[str]:
    return [f"{folder}/**/*.md" for folder in _TICKET_FOLDERS if any((root / folder).rglob("*.md"))]


def _modules(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        inside = Path(folder).relative_to(root)
        if "pyvenv.cfg" in files:
            folders.clear()
            continue
        deeper = folders if len(inside.parts) < _DEEPEST else []
        folders[:] = [name for name in deeper if not name.startswith(".") and name not in _PASSED_OVER]
        yield from (inside / name for name in files if name.endswith(".py") and not re.match("test_|conftest", name))


def _likeliest_first(module: Path) -> tuple[object, ...]:
    return module.stem != "manage", module.stem not in _USUAL_MODULES, len(module.parts), module


def _python_apps(root: Path, modules: list[Path]) -> Iterator[App]:
    for module in modules:
        text, path = _text_of(root / module), module.as_posix()
        if module.name == "manage.py" and "DJANGO_SETTINGS_MODULE" in text:
            manage = shlex.quote(path)
            serve = f"{{python}} {manage} runserver --noreload 127.0.0.1:{{port}}"
            yield App("Django", path, serve, f"python {manage} migrate")
        elif ("FastAPI(" in text or "Flask(" in text) and (found := _INSTANCE.search(text) or _FACTORY.search(text)):
            name, kind = found.groups()
            start = _uvicorn(root, module, name, found.re is _FACTORY) if kind == "FastAPI" else _flask(module, name)
            yield App(kind, path, f"{{python}} -m {start} --port {{port}}")


def _uvicorn(root: Path, module: Path, name: str, factory: bool) -> str:
    base = module.parent
    while base.parts and (root / base / "__init__.py").exists():
        base = base.parent
    # A folder with no __init__.py may still be imported as a package, as in `from app.models import Note`.
    if base.parts and re.search(rf"^from (\.|{re.escape(base.name)}\b)", _text_of(root / module), re.MULTILINE):
        base = base.parent
    dotted = ".".join(module.relative_to(base).with_suffix("").parts).removesuffix(".__init__")
    options = ["--factory"] if factory else []
    if base.parts:
        options += ["--app-dir", base.as_posix()]
    return shlex.join(["uvicorn", f"{dotted}:{name}", *options])


def _flask(module: Path, name: str) -> str:
    path = module.parent if module.stem == "__init__" and module.parent.parts else module
    return shlex.join(["flask", "--app", f"{path.as_posix()}:{name}", "run", "--no-reload"])


def _node_app(root: Path) -> App | None:
    try:
        package = json.loads(_text_of(root / "package.json") or "{}")
    except ValueError as error:
        raise UsageError(f"package.json: this is not valid JSON: {error}.") from None
    try:
        script = next(name for name in _SCRIPTS if package["scripts"].get(name))
    except (KeyError, TypeError, AttributeError, StopIteration):
        return None
    line = str(package["scripts"][script])
    manager = next((name for lock, name in _LOCKS.items() if (root / lock).exists()), "npm")
    options = next((given for tool, given in _PORT_OPTIONS.items() if re.search(rf"\b({tool})\b", line)), "")
    if options and manager == "npm":
        options = f"-- {options}"
    serve = f"{manager} run {script} {options}".strip()
    tool = "" if manager == "npm" else f"npm install --global {manager} && "
    return App("Node", "package.json", serve, f"{tool}{manager} install")


def _text_of(path: Path) -> str:
    try:
        return read_text(path)
    except UsageError:
        return ""
