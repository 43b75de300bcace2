"""Many replays of the demo's trials in one process, several times: are the verdicts equal, and does memory stay flat?"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

from pytest_agentqa import demo

# Those that only read come in a row, so that they run at once.
MIX = ["search"] * 5 + ["cart"] * 3 + ["staff_access", "cart"]
MOST_GROWTH = 1.15
WATCH = """
import contextlib, json, psutil

def pytest_runtest_logfinish():
    own = psutil.Process()
    parts = {"pytest": own.memory_info().rss, "app": 0, "Playwright": 0, "browser": 0}
    for each in own.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            part = "browser" if "chrom" in each.name() else "app" if "shop" in " ".join(each.cmdline()) else "Playwright"
            parts[part] += each.memory_info().rss
    with open("../sizes.jsonl", "a") as sizes:
        print(json.dumps(parts), file=sizes)
"""


def write_suite(folder, names):
    demo.write(folder)
    scenarios = {each["name"]: each for each in tomllib.loads((folder / "trial.toml").read_text())["scenario"]}
    (folder / "__recordings__/many.toml").mkdir()
    with (folder / "many.toml").open("w") as many:
        for number, name in enumerate(names):
            keys = scenarios[name] | {"name": f"n{number}"}
            many.write("[[scenario]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))
            recordings = folder / "__recordings__"
            shutil.copy(recordings / f"trial.toml/{name}.json", recordings / f"many.toml/n{number}.json")
    (folder / "conftest.py").write_text(WATCH)


def run(folder):
    """Gives how each trial ended, and how many times the memory of the second fifth the last one needed."""
    command = [sys.executable, "-m", "pytest", "--agent-qa", "--agent-qa-out=out", "-q", "many.toml"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    print(done.stdout[-4000:] + done.stderr if done.returncode else "", end="")
    log = folder.parent / "sizes.jsonl"
    sizes = list(map(json.loads, log.read_text().splitlines()))
    log.unlink()
    totals = []
    for fifth in range(5):
        last = len(sizes) * (fifth + 1) // 5
        taken = sizes[len(sizes) * fifth // 5 : last]
        medians = {part: int(statistics.median(size[part] for size in taken)) >> 20 for part in taken[0]}
        print(f"  up to {last}:", ", ".join(f"{part} {size} MB" for part, size in medians.items()))
        totals.append(sum(medians.values()))
    trials = json.loads((folder / "out/report.json").read_text())["trials"]
    return Counter(map(ending_of, trials)), totals[-1] / totals[1]


def ending_of(trial):
    return f"{trial['verdict']}, run again" if "earlier_attempts" in trial["details"] else trial["verdict"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300, help="trials in the suite, at least 5")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--scenario", action="append", help="may be repeated; by default, half of the trials write")
    parser.add_argument("--busy", type=int, default=0, help="processes that spin meanwhile")
    options = parser.parse_args()
    steady = True
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "shop"
        write_suite(folder, islice(cycle(options.scenario or MIX), options.count))
        for _ in range(options.busy):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        for number in range(1, options.runs + 1):
            endings, growth = run(folder)
            print(f"run {number}: {dict(endings)}; memory ended at {growth:.2f} times the second fifth's", flush=True)
            steady &= endings == {"PASS": options.count} and growth <= MOST_GROWTH
    if not steady:
        raise SystemExit(f"Not every trial passed at its first attempt, or memory grew over {MOST_GROWTH} times.")


if __name__ == "__main__":
    main()
