"""Many small apps recorded in one run and replayed in another, since a run costs more than a trial does."""

import json
import re
from contextlib import closing
from dataclasses import dataclass

from support.model import ScriptedModel, fly, judge, submit, text_of
from support.project import Project
from support.servers import Site


@dataclass
class Change:
    """`before` and `after` are routes, as for a Site. In them and in `steps`, @ stands for the app's own path."""

    steps: list
    before: dict
    after: dict
    criterion: str = "It works"
    tools: tuple = ("browser",)
    judgment: dict | None = None


def record_and_replay(folder, changes, prepare=lambda project: None, replay_env=None):
    """By name: the result of the replay on the changed app. Each was first proven on the app before."""
    with closing(Site()) as site, closing(ScriptedModel()) as model:
        project = Project(folder)
        project.configure(url=site.url, wait=0.3)
        scenarios = (
            f'[[scenario]]\nname = "{name}"\ncriteria = [{json.dumps(change.criterion)}]\ntasks = ["case-{name}"]\n'
            f"tools = {json.dumps(change.tools)}\n"
            + (f'starting_url = "/{name}/"\n' if "browser" in change.tools else "")
            for name, change in changes.items()
        )
        project.write("trial.toml", "".join(scenarios))
        prepare(project)

        def name_in(request):
            return re.search(r"case-(\w+)", text_of(request))[1]

        def pilot(request):
            if any(message["role"] == "assistant" for message in request["messages"]):
                return submit()
            name = name_in(request)
            return fly(*(step.replace("@/", f"/{name}/") for step in changes[name].steps))

        def serve(phase):
            site.routes = {
                route.replace("@/", f"/{name}/"): answer
                for name, change in changes.items()
                for route, answer in (change.before | getattr(change, phase)).items()
            }

        model.pilot = [pilot] * 3 * len(changes)
        model.evaluator = [lambda request: judge(**changes[name_in(request)].judgment or {})(request)]
        serve("before")
        project.run("--agent-qa-trace=off", model=model, seconds=200).expect(0, passed=len(changes))
        serve("after")
        return {
            trial["id"].partition("::")[2]: trial for trial in project.run(seconds=200, env=replay_env).report["trials"]
        }
