"""Whole-process times of datasets, and wrap() in production, beside pixie-qa if its command is given.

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
    if args["seconds"]:
        await asyncio.sleep(args["seconds"])
    wrap(row, purpose="output", name="reply")
"""
WRAP = """
import timeit
from {package} import wrap
def empty(data, *, purpose, name, description=None): return data
data = dict(a=1, b=2, c=3, d=4)
print(*(min(timeit.repeat(lambda: f(data, purpose="output", name="n"), number=5000, repeat=9)) / 5000 for f in (wrap, empty)))
"""
EMPTY_TESTS = "import pytest\n@pytest.mark.parametrize('n', range(1000))\ndef test_nothing(n): pass"
OWN_HOOK = "def pytest_runtest_setup(): pass"
SIZES = [(1, 0), (200, 0.1), (1000, 0), (10_000, 0)]
# Both get to keep their bytecode, as on a user's machine.
ENVIRONMENT = os.environ | {"PIXIE_NO_TELEMETRY": "1", "PYTHONDONTWRITEBYTECODE": ""}


def project(root, package):
    root.mkdir()
    (root / "pyproject.toml").write_text("[tool.pytest.ini_options]\n")
    (root / "app.py").write_text(APP.format(package=package))
    for count, seconds in SIZES:
        entries = [
            {
                "description": f"Entry {n}",
                "input_data": {"seconds": seconds},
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
        (roots["agentqa"] / "test_empty.py").write_text(EMPTY_TESTS)
        plain = [each for each in tools["agentqa"][0] if each != "--agent-qa"]
        floor = statistics.median(timed([*plain, "test_empty.py"], roots["agentqa"])[0] for _ in range(rounds))
        print(f"1,000 empty pytest tests: {floor:.2f} s")
        for count, seconds in SIZES:
            times = {name: [] for name in tools}
            for _ in range(1 if count > 1000 else rounds):
                for name, (command, *_) in tools.items():
                    times[name].append(timed([*command, f"{count}.json"], roots[name]))
            medians = {
                name: [statistics.median(each) for each in zip(*found, strict=True)] for name, found in times.items()
            }
            line = "; ".join(f"{name} {wall:.2f} s ({cpu:.2f} CPU)" for name, (wall, cpu) in medians.items())
            ratio = f"; pixie / agentqa = {medians['pixie'][0] / medians['agentqa'][0]:.2f}" if pixie else ""
            print(f"{count:,} entries of {seconds * 1000:g} ms: {line}{ratio}", flush=True)
        (roots["agentqa"] / "conftest.py").write_text(OWN_HOOK)
        hooked = (timed([*tools["agentqa"][0], "1000.json"], roots["agentqa"])[0] for _ in range(rounds))
        print(f"1,000 entries in a project with a pytest_runtest_setup hook: {statistics.median(hooked):.2f} s")
        if pixie:
            stop(pixie, roots["pixie"])
            cold, _ = timed([*tools["pixie"][0], "1000.json"], roots["pixie"])
            print(f"1,000 entries when pixie has to start its server: {cold:.2f} s")
    finally:
        if pixie:
            stop(pixie, roots["pixie"])


def stop(pixie, root):
    subprocess.run([pixie, "stop"], cwd=root, env=ENVIRONMENT, check=False, capture_output=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pixie")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(options.pixie, options.rounds, Path(temporary))
