"""How CI installs a project: which Python, and all that its tests import, since pytest collects every module."""

import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from pytest_agentqa.core.data import Json

_PYTHONS = ("3.11", "3.12", "3.13", "3.14")
_FOR_TESTS = re.compile(r"dev|develop|development|tests?|testing|e2e|qa|ci", re.IGNORECASE)
_REQUIREMENTS = ("*requirements*.txt", "requirements/*.txt", "test*/requirements.txt")
_FOR_THE_APP = ("", "base", "common")


def python_version(root: Path, pyproject: Json) -> str:
    """The project's own choice, or else the Python that runs now, where the project allows it."""
    running = "{}.{}".format(*sys.version_info)
    chosen = root / ".python-version"
    text = chosen.read_text("utf-8-sig", "replace") if chosen.is_file() else ""
    if pinned := re.search(r"^3\.(?:1[1-9]|[2-9]\d)(?:\.\d+)?(?=\s*$)", text, re.MULTILINE):
        return pinned[0]
    written = _table(pyproject, "project").get("requires-python")
    written = written or _table(pyproject, "tool", "poetry", "dependencies").get("python", "")
    try:
        allowed = SpecifierSet(_from_poetry(str(written)))
    except InvalidSpecifier:
        return running
    if exact := next((each.version for each in allowed if re.fullmatch(r"==3\.\d+\.\d+", str(each))), None):
        return exact
    # CI takes the last release of a minor version.
    return next((version for version in (running, *_PYTHONS) if f"{version}.99" in allowed), running)


def _from_poetry(constraint: str) -> str:
    constraint = re.sub(r"\^\s*(?=\d)", ">=", constraint)
    constraint = re.sub(r"~\s*(3\.\d+)[\d.]*", r"==\1.*", constraint)
    constraint = re.sub(r"^(?:==)?(3\.\d+)$", r"==\1.*", constraint)
    return re.sub(r"^(?=\d)", "==", constraint)


def command(root: Path, pyproject: Json) -> str:
    """It installs into the active environment. pipx keeps uv and Poetry out of that."""
    extras = _for_tests(_table(pyproject, "project", "optional-dependencies"))
    groups = _for_tests(_table(pyproject, "dependency-groups"))
    chosen = [*(f"--extra={name}" for name in extras), *(f"--group={name}" for name in groups)]
    if (root / "uv.lock").exists():
        options = ["--frozen", "--active", "--inexact", "--python=python", "--no-install-package=pytest-agentqa"]
        return shlex.join(["pipx", "run", "uv", "sync", *options, *chosen])
    if (root / "poetry.lock").exists() or _table(pyproject, "tool", "poetry"):
        return shlex.join(["pipx", "run", "poetry", "install", *_poetry_options(root, pyproject, extras, groups)])
    sources = [word for path in _requirements(root) for word in ("-r", path)]
    if "project" in pyproject:
        sources += ["-r", "pyproject.toml"]
    if "build-system" in pyproject or (root / "setup.py").exists():
        sources += ["-e", "."]
    return shlex.join(["pipx", "run", "uv", "pip", "install", *sources, *chosen]) if sources or groups else ""


def _poetry_options(root: Path, pyproject: Json, extras: list[str], groups: list[str]) -> list[str]:
    poetry = _table(pyproject, "tool", "poetry")
    options = [f"--with={name}" for name in dict.fromkeys([*groups, *_for_tests(_table(poetry, "group"))])]
    options += [f"--extras={name}" for name in [*extras, *_for_tests(_table(poetry, "extras"))]]
    name = re.sub(r"[-.]", "_", str(_table(pyproject, "project").get("name") or poetry.get("name"))).lower()
    modules = (folder / f"{name}{suffix}" for folder in (root, root / "src") for suffix in ("", ".py"))
    # Poetry fails where it finds no package to install.
    return options if "packages" in poetry or any(path.exists() for path in modules) else [*options, "--no-root"]


def _requirements(root: Path) -> list[str]:
    found = sorted({path.relative_to(root) for pattern in _REQUIREMENTS for path in root.glob(pattern)})
    purposes = {path.as_posix(): path.stem.replace("requirements", "").strip("-_.") for path in found}
    return [path for path, purpose in purposes.items() if purpose in _FOR_THE_APP or _FOR_TESTS.fullmatch(purpose)]


def _for_tests(names: Iterable[str]) -> list[str]:
    return [name for name in names if _FOR_TESTS.fullmatch(name)]


def _table(document: Json, *keys: str) -> Json:
    found: Any = document
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else {}
