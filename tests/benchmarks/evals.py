"""The whole-process time of 200 entries on an app that takes 100 ms, and the cost of wrap() in production.

With pixie-qa's command, it is measured too. The target is twice its speed on the entries.

python tests/benchmarks/evals.py [--pixie VENV/bin/pixie] [--rounds 3]
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

APP = """
import asyncio
from {package} import wrap

async def run(args):
    row = wrap(None, purpose="input", name="row")
    await asyncio.sleep(0.1)
    wrap(row, purpose="output", name="reply")
"""
WRAP = """
import timeit
from {package} import wrap
def empty(data, *, purpose, name, description=None): return data
data = dict(a=1, b=2, c=3, d=4)
print(*(min(timeit.repeat(lambda: f(data, purpose="output", name="n"), number=5000, repeat=9)) / 5000 for f in (wrap, empty)))
"""
SIZES = [1, 200]
# Both get to keep their bytecode, as on a user's machine.
ENVIRONMENT = os.environ | {"PIXIE_NO_TELEMETRY": "1", "PYTHONDONTWRITEBYTECODE": ""}


def project(root, package):
    root.mkdir()
    (root / "pyproject.toml").write_text("[tool.pytest.ini_options]\n")
    (root / "app.py").write_text(APP.format(package=package))
    for count in SIZES:
        entries = [
            {
                "description": f"Entry {n}",
                "input_data": {"number": n},
                "eval_input": [{"name": "row", "value": f"row {n}"}],
                "expectation": f"row {n}",
            }
            for n in range(count)
        ]
        document = {"runnable": "app.py:run", "evaluators": ["ExactMatch"], "entries": entries}
        (root / f"{count}.json").write_text(json.dumps(document))
    return root


def timed(command, root):
    """Wall and CPU seconds."""
    before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    subprocess.run(command, cwd=root, env=ENVIRONMENT, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main(pixie, rounds, folder):
    # As in an environment that has this package alone.
    others = [f"-pno:{name}" for name in ("django", "playwright", "xdist", "xdist.looponfail", "hypothesispytest")]
    tools = {
        "agentqa": ([sys.executable, "-m", "pytest", "--agent-qa", "-q", *others], "pytest_agentqa", sys.executable)
    }
    if pixie:
        tools["pixie"] = ([pixie, "test", "--no-open"], "pixie", Path(pixie).with_name("python"))
    roots = {name: project(folder / name, package) for name, (_, package, _) in tools.items()}
    try:
        for name, (command, package, python) in tools.items():
            timed([*command, "1.json"], roots[name])  # Bytecode, and pixie's server.
            said = subprocess.check_output(
                [python, "-c", WRAP.format(package=package)], env=ENVIRONMENT, stderr=subprocess.DEVNULL
            )
            wrapped, empty = map(float, said.split())
            print(f"{name}: wrap() {wrapped * 1e9:,.0f} ns, {wrapped / empty:.1f} times an empty call")
        for count in SIZES:
            times = {name: [] for name in tools}
            for _ in range(rounds):
                for name, (command, *_) in tools.items():
                    times[name].append(timed([*command, f"{count}.json"], roots[name]))
            medians = {
                name: [statistics.median(column) for column in zip(*found, strict=True)]
                for name, found in times.items()
            }
            line = "; ".join(f"{name} {wall:.2f} s ({cpu:.2f} CPU)" for name, (wall, cpu) in medians.items())
            ratio = f"; pixie / agentqa = {medians['pixie'][0] / medians['agentqa'][0]:.2f}" if pixie else ""
            print(f"{count:,} entries of 100 ms: {line}{ratio}", flush=True)
    finally:
        if pixie:
            subprocess.run([pixie, "stop"], cwd=roots["pixie"], env=ENVIRONMENT, check=False, capture_output=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pixie")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(options.pixie, options.rounds, Path(temporary))
