"""Repositories made by git itself, for the tests of what reads them."""

import os
import subprocess

_ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_OPTIONS = [
    "user.name=Test",
    "user.email=test@example.com",
    "init.defaultBranch=main",
    "protocol.file.allow=always",
    "maintenance.auto=false",
]


def git(folder, *arguments):
    options = [part for each in _OPTIONS for part in ("-c", each)]
    done = subprocess.run(
        ["git", *options, *map(str, arguments)],
        cwd=folder,
        env=_ENVIRONMENT,
        check=True,
        capture_output=True,
        text=True,
    )
    return done.stdout.strip()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def commit(folder, files):
    """Makes the repository if there is none."""
    write(folder, files)
    if not (folder / ".git").exists():
        git(folder, "init")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Work")
    return git(folder, "rev-parse", "HEAD")
