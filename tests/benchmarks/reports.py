"""What the reports add to the end of a run, in CPU time. Run it with: python tests/benchmarks/reports.py"""

import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
import pytest  # noqa: F401 (a run has loaded it already)
from support import sample_runs

MODULES = [f"pytest_agentqa.reports.{name}" for name in ("sidecars", "page", "markdown", "html_rows")]


def milliseconds(work, *arguments):
    started = time.process_time()
    outcome = work(*arguments)
    return outcome, (time.process_time() - started) * 1000


def main():
    modules, spent = milliseconds(lambda: [import_module(each) for each in MODULES])
    print(f"importing them: {spent:.1f} ms; jinja2 loaded: {'jinja2' in sys.modules}")
    reports = {name: each for module in modules[:-1] for name, each in module.pytest_agentqa_reports().items()}
    kinds = [("1 trial of 20 steps", 1, {"steps": 20}), ("1,000 entries", 1000, {"steps": 1, "score": 1})]
    kinds += [("1,000 failed trials of 20 steps", 1000, {"steps": 20, "verdict": "FAIL"})]
    for label, count, shape in kinds:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            run = sample_runs.end(folder, [sample_runs.trial(folder, f"a::{at}", **shape) for at in range(count)])
            print(label)
            for file, report in reports.items():
                text, spent = milliseconds(report, run, folder)
                print(f"  {file:18} {spent:7.1f} ms {len(text) / 1000:8,.0f} kB")


main()
