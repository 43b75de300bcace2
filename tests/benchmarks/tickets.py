"""The snapshot of 20,000 files against `git status`, a small project's snapshot, and 1,000 tickets collected.

python tests/benchmarks/tickets.py
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.repositories import commit, git, write

import pytest_agentqa
from pytest_agentqa.project.changes import changes_in
from pytest_agentqa.project.watch import Watch

FILES, TICKETS, ROUNDS = 20_000, 1000, 5
TICKET = "# T-{0}\n\nAs a member I want thing {0}.\n\n## Acceptance criteria\n\n- [ ] It is listed\n- [ ] It can be edited\n- [ ] It can be removed\n"


def cpu():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def best(jobs, rounds=ROUNDS):
    """The least wall-clock and CPU seconds of each, from interleaved rounds."""
    times = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            wall, used = time.perf_counter(), cpu()
            job()
            times[name].append((time.perf_counter() - wall, cpu() - used))
    return {name: tuple(map(min, zip(*each, strict=True))) for name, each in times.items()}


def show(times):
    first = next(iter(times.values()))
    for name, (wall, used) in times.items():
        print(
            f"{name:28} {wall * 1000:7.0f} ms ({wall / first[0]:4.1f}x)   CPU {used * 1000:7.0f} ms ({used / first[1]:4.1f}x)"
        )


def snapshots(root):
    write(root, {f"p{at // 1000}/m{at // 20}/f{at}.py": f"x = {at}\n" * 100 for at in range(FILES)})
    time.sleep(1)  # Or git would read every file again, as written too near its index.
    commit(root, {".gitignore": "*.log\nbuild/\n"})
    write(root, {"p0/m0/f0.py": "edited", "new.py": "new"})
    watch, demo = Watch.of(root, [root]), Path(pytest_agentqa.__file__).with_name("demo") / "project"
    jobs = {
        "git status": lambda: git(root, "status", "--porcelain"),
        "snapshot, once a run": lambda: Watch.of(root, [root]),
        "recheck, after each item": watch.changed,
        "diff, for a mission": lambda: changes_in(root, None),
        "the demo's snapshot": lambda: Watch.of(demo, [demo]),
    }
    show(best(jobs))


def collection(root):
    write(root, {f"tickets/T-{at}.md": TICKET.format(at) for at in range(TICKETS)})
    write(root, {"pyproject.toml": '[tool.pytest.ini_options]\n[tool.agentqa]\ntickets = ["tickets/*.md"]\n'})

    def collect(*paths):
        command = [sys.executable, "-m", "pytest", "--agent-qa", "--collect-only", "-qq", *paths]
        return lambda: subprocess.run(command, cwd=root, check=True, capture_output=True)

    show(best({"collect 1 ticket": collect("tickets/T-1.md"), f"collect {TICKETS:,} tickets": collect()}, rounds=2))


if __name__ == "__main__":
    for measure in (snapshots, collection):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))
