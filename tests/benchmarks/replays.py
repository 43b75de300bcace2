"""Many replays of the demo's trials in one process: are the verdicts equal, and does memory stay flat?"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from pytest_agentqa import demo

WATCH = """
import contextlib, psutil
sizes = []

def size(process):
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0

def pytest_runtest_logfinish():
    own = psutil.Process()
    parts = {"pytest": size(own), "app": 0, "Playwright": 0, "browser": 0}
    for each in own.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            name = each.name()
            parts["browser" if "chrom" in name else "app" if "shop" in " ".join(each.cmdline()) else "Playwright"] += size(each)
    sizes.append(", ".join(f"{name} {total >> 20} MB" for name, total in parts.items()))

def pytest_terminal_summary():
    for at in [len(sizes) * part // 5 - 1 for part in range(1, 6)]:
        print(f"after {at + 1}: {sizes[at]}")
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--scenario", default="search")
    parser.add_argument("--busy", type=int, default=0, help="processes that spin meanwhile")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "shop"
        demo.write(folder)
        scenarios = tomllib.loads((folder / "trial.toml").read_text())["scenario"]
        scenario = next(each for each in scenarios if each["name"] == options.scenario)
        (folder / "__recordings__/many.toml").mkdir()
        with (folder / "many.toml").open("w") as many:
            for number in range(options.count):
                keys = scenario | {"name": f"n{number}"}
                many.write("[[scenario]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))
                shutil.copy(
                    folder / f"__recordings__/trial.toml/{options.scenario}.json",
                    folder / f"__recordings__/many.toml/n{number}.json",
                )
        (folder / "conftest.py").write_text(WATCH)
        for _ in range(options.busy):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        command = [sys.executable, "-m", "pytest", "--agent-qa", "--agent-qa-out=out", "-q", "many.toml"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        output = done.stdout
        print(output[-4000:] + done.stderr if done.returncode else "", end="")
        print(*(line for line in output.splitlines() if line.startswith(("after ", "FAILED", "ERROR"))), sep="\n")
        print(Counter(each["verdict"] for each in json.loads((folder / "out/report.json").read_text())["trials"]))


if __name__ == "__main__":
    main()
