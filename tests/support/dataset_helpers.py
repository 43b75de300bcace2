import json

ECHO = "def run(args):\n    return args['say']\n"


def dataset(project, entries, name="main", runnable="app.py:run", **keys):
    """`entries`: by description."""
    listed = [{"description": description, **entry} for description, entry in entries.items()]
    return project.write(f"{name}.dataset.json", json.dumps({"runnable": runnable, **keys, "entries": listed}))


def says(output, evaluator, expectation=None, **keys):
    return {"input_data": {"say": output}, "expectation": expectation, "evaluators": [evaluator], **keys}


def results(run):
    return {trial["id"].partition("::")[2]: trial for trial in run.report["trials"]}


def as_named(run):
    """Each entry's description begins with the outcome that it must have."""
    __tracebackhide__ = True
    found = results(run)
    wrong = {name: trial["summary"] for name, trial in found.items() if not name.startswith(trial["outcome"])}
    assert found and not wrong, f"{wrong}\n{run.output[-3000:]}"
    return found
