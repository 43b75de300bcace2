"""The text of each file that `agentqa init` adds."""

import json
import tomllib
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import jinja2

from pytest_agentqa.cli.project import PYTEST_SECTIONS, configured_root
from pytest_agentqa.cli.scaffold import installation
from pytest_agentqa.cli.scaffold.survey import App
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.files import about_file, read_toml

WORKFLOW = ".github/workflows/agentqa.yml"
SKILL_FOLDERS = (".agents/skills/agentqa", ".claude/skills/agentqa")
_TEMPLATES = Path(__file__).with_name("templates")


def new_files(root: Path, app: App | None, *, ci: bool, skill: bool) -> dict[str, str]:
    files = {"trial.toml": (_TEMPLATES / "trial.toml.txt").read_text(encoding="utf-8")}
    for folder in SKILL_FOLDERS if skill else ():
        pages = sorted((_TEMPLATES / "skill").iterdir())
        files |= {f"{folder}/{page.name}": page.read_text(encoding="utf-8") for page in pages}
    if ci:
        pyproject = _pyproject(root)
        python, install = installation.python_version(root, pyproject), installation.command(root, pyproject)
        files[WORKFLOW] = _render("workflow.yml.j2", app=app, source=pinned_source(), python=python, install=install)
    return files


def settings_to_append(root: Path, app: App | None, tickets: list[str]) -> bytes | None:
    """What goes at the end of pyproject.toml, in its own line endings. None if it has our table already."""
    path = root / "pyproject.toml"
    if isinstance(tools := _pyproject(root).get("tool"), dict) and "agentqa" in tools:
        return None
    # With a table of its own here, pytest looks no further up for the project's root.
    anchor = not any((root / name).exists() for name in PYTEST_SECTIONS)
    if not anchor and (above := configured_root(root.resolve())) not in (None, root.resolve()):
        raise UsageError(
            f"pytest's root is {above}, and the settings are read from there. Run `agentqa init {above}`, "
            f"or make {root.resolve()} a root of its own, with a table [tool.pytest.ini_options] in its pyproject.toml."
        )
    before = path.read_bytes() if path.exists() else b""
    text = _render("settings.toml.j2", app=app, tickets=tickets, anchor=anchor)
    if before.strip():
        text = ("\n" if before.endswith(b"\n") else "\n\n") + text
    addition = text.replace("\n", "\r\n" if b"\r\n" in before else "\n").encode()
    try:
        tomllib.loads((before + addition).decode("utf-8-sig"))
    except ValueError:
        raise UsageError(
            "[tool.agentqa] can't be added at the end of pyproject.toml. "
            "If `tool` is an inline table there, write it as [tool.NAME] sections, and run this again."
        ) from None
    return addition


def pinned_source() -> str | None:
    """Where this very copy came from, if CI can get it there too. Never the bare name, which anyone could register."""
    origin = json.loads(distribution("pytest-agentqa").read_text("direct_url.json") or "{}")
    address = urlsplit(origin.get("url", ""))
    if address.scheme != "https" or "vcs_info" not in origin:
        return None
    url = address._replace(netloc=address.netloc.rpartition("@")[2], query="").geturl()
    return "{vcs}+{url}@{commit_id}".format(url=url, **origin["vcs_info"])


def _pyproject(root: Path) -> Json:
    with about_file("pyproject.toml"):
        return read_toml(root / "pyproject.toml") if (root / "pyproject.toml").exists() else {}


def _render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    # A JSON string or list is one in TOML and in YAML too.
    environment.filters["quoted"] = lambda value: json.dumps(value, ensure_ascii=False)
    return environment.get_template(template).render(values)
