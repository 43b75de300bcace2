"""Copies a folder of tests/projects/plugin into a test's project."""

import shutil
from pathlib import Path


def copy_into(project, name):
    shutil.copytree(Path(__file__).parents[1] / "projects" / "plugin" / name, project.root, dirs_exist_ok=True)
