"""16 live trials with a model that takes 2 s a reply, one at a time and with --agent-qa-jobs 8.

python tests/benchmarks/jobs.py
"""

import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.model import ScriptedModel, act, fly, judge
from support.project import Project
from support.servers import Site

TRIALS = 16
MODEL_SECONDS = 2
PAGE = """<h1>Notes</h1><input aria-label="Note"><button onclick="out.textContent = 'Saved'">Save</button><p id="out"></p>"""


def slowly(answer):
    def reply(request):
        time.sleep(MODEL_SECONDS)
        return answer(request)

    return reply


def pilot(request):
    if not any(each["role"] == "assistant" for each in request["messages"]):
        return act("""fill('textbox "Note"', "milk")""", """click('button "Save"')""")
    return fly("""check(text="Saved")""")


def memory(process):
    """Shared pages, of which a browser has many, count once."""
    total = 0
    with suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                info = each.memory_full_info()
                total += getattr(info, "pss", info.uss)
    return total


def start(project, model, jobs):
    model.will(*[slowly(pilot)] * (4 * TRIALS)).evaluator = [slowly(judge())]
    command = [sys.executable, "-m", "pytest", "--agent-qa", "--agent-qa-mode=live", f"--agent-qa-jobs={jobs}"]
    environment = project.environment | model.environment | {"PYTHONDONTWRITEBYTECODE": ""}
    return psutil.Popen(command, cwd=project.root, env=environment, stdout=subprocess.DEVNULL)


def seconds(project, model, jobs):
    started = time.perf_counter()
    assert start(project, model, jobs).wait() == 0, "The trials did not pass."
    return time.perf_counter() - started


def peak_memory(project, model, jobs):
    """In a run of its own, since looking takes CPU from the run."""
    process, peak = start(project, model, jobs), 0
    while process.poll() is None:
        peak = max(peak, memory(process))
        time.sleep(0.2)
    assert process.wait() == 0, "The trials did not pass."
    return peak


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, closing(Site()) as site, closing(ScriptedModel()) as model:
        site["GET /"] = PAGE
        project = Project(Path(folder))
        project.configure(url=site.url)
        scenario = '[[scenario]]\nname = "note_{}"\ntasks = ["Save a note"]\ncriteria = ["The page says Saved"]\n'
        project.write("trial.toml", "".join(map(scenario.format, range(TRIALS))))
        print(f"jobs = 8: {peak_memory(project, model, 8) / 1e9:.2f} GB at most")
        together = sorted(seconds(project, model, 8) for _ in range(3))
        print("jobs = 8:", ", ".join(f"{each:.1f} s" for each in together))
        alone = seconds(project, model, 1)
        print(f"jobs = 1: {alone:.1f} s, which is {alone / together[1]:.2f} times the median")
