"""What a workspace and a confined command cost: python tests/benchmarks/workspace.py [FILES]"""

import asyncio
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pytest_agentqa import Settings, process
from pytest_agentqa.tools.shell import sandbox
from pytest_agentqa.tools.shell.workspace import Workspace, select_files


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def round_of(root, spare):
    made = []
    seconds = {"cp -a": timed(lambda: subprocess.run(["cp", "-a", root, spare], check=True))}
    seconds["workspace"] = timed(lambda: made.append(Workspace(select_files(root, Settings()))) or made[0].fill())
    seconds["look for changes"] = timed(made[0].changes)
    environment = {"PATH": os.environ["PATH"], "PYTHONUSERBASE": str(spare)}
    prefixes = {"command": []}
    if not sandbox.why_unavailable(bubblewrap := shutil.which("bwrap")):
        prefixes["confined command"] = sandbox.confinement(bubblewrap, made[0], root, Settings(), environment)
    for name, prefix in prefixes.items():
        options = {"cwd": made[0].folder, "env": environment, "stdin": Path(os.devnull), "seconds": 9}
        command = process.run([*prefix, "true"], scope="group" if prefix else "daemons", **options)
        seconds[name] = timed(lambda command=command: asyncio.run(command))
    made[0].remove()
    shutil.rmtree(spare)
    return seconds


with tempfile.TemporaryDirectory() as folder:
    project = Path(folder, "project")
    for number in range(int(sys.argv[1]) if sys.argv[1:] else 5000):
        (project / str(number // 50)).mkdir(parents=True, exist_ok=True)
        (project / str(number // 50) / f"{number}.py").write_text("x = 1\n" * 500)
    rounds = [round_of(project, Path(folder, "spare")) for _ in range(3)]
medians = {name: statistics.median(seconds[name] for seconds in rounds) for name in rounds[0]}
for name, median in medians.items():
    print(f"{name:18} {median * 1000:7.0f} ms")
print(f"workspace / cp -a  {medians['workspace'] / medians['cp -a']:7.1f}")
