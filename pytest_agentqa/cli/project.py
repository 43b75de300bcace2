"""The project in which a command runs: its root and its settings. Nothing heavy is imported, for the quick commands."""

import re
from pathlib import Path

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.settings import Settings

PYTEST_SECTIONS = {
    **dict.fromkeys(["pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"], ""),
    "pyproject.toml": r"\[\s*tool\.pytest[\s.\]]",
    "tox.ini": r"\[pytest\]",
    "setup.cfg": r"\[tool:pytest\]",
}
"""The files that can hold pytest's own settings, each with what shows that it does."""


def project_root() -> Path:
    """The one that pytest picks, since settings are read from there and runs are kept there."""
    here = Path.cwd()
    folders = (here, *here.parents)
    marked = (folder for name in ("pyproject.toml", "setup.py") for folder in folders if (folder / name).is_file())
    return configured_root(here) or next(marked, here)


def configured_root(start: Path) -> Path | None:
    """The nearest folder with settings of pytest's own."""
    for folder in (start, *start.parents):
        for name, section in PYTEST_SECTIONS.items():
            path = folder / name
            if path.is_file() and re.search(rf"(?m)^[ \t]*{section}", path.read_text("utf-8-sig", "replace")):
                return folder
    return None


def project_settings() -> Settings:
    from pytest_agentqa.plugin.configuration import read_environment, read_settings

    root = project_root()
    return read_settings(root, read_environment(root), {})


def require_own_evaluator(settings: Settings) -> None:
    """`agentqa next` would never show the request, and the command would wait for its answer."""
    if (settings.evaluator_model or settings.model) == "agent":
        raise UsageError("A coding agent answers only a run that is under way. Name an evaluator with --model.")
