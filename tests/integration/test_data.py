"""Fixtures and examples as placeholders, and rows that share a recording."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support.model import fly, submit, text_of
from support.servers import Response

PROJECT = Path(__file__).parents[1] / "projects" / "data"


def greeter(request, *, refuses="nobody", greets=True):
    name = request.query.get("name", "")
    said = "Go away" if name == refuses else f"Hello {name if greets else 'Ada'}, {len(name)} letters"
    return Response(
        f"<form><input name=name aria-label=Name></form><p>{said if name else ''}", 403 if name == refuses else 200
    )


def pilot(request):
    """It writes values out, as models do though they are told not to."""
    if request["messages"][-1]["role"] == "tool" and "If 7 here" not in text_of(request):
        return submit()
    told = text_of(request)
    given = dict(re.findall(r"\{\{([\w.]+)\}\} is '([^']*)'", told))
    if "user.id" in given:
        name = "{{user.id}}" if "If 7 here" in told else given["user.id"]
        return fly(f"fill('textbox', '{name}')", "press('Enter')", f"check(text='Hello {name}')")
    name = given.get("name") or given["example.who"]
    expected = given.get("answer", f"{len(name)} letters" if "how many" in told else f"Hello {name}")
    return fly(f"fill('textbox', '{name}')", "press('Enter')", f"check(text='{expected}')")


@pytest.mark.slow
def test_rows_share_a_recording_only_where_it_proves_them(project, site, model):
    shutil.copytree(PROJECT, project.root, dirs_exist_ok=True)
    project.configure(url=site.url, tickets=["*.feature"], trace="off", rehearse=False)
    site["/"] = greeter
    model.pilot = [pilot] * 40
    run = project.run(model=model, env={"USER_ID": "7"}).expect(1, passed=10, error=2)
    modes = {trial["id"].partition("::")[2]: trial["mode"] for trial in run.report["trials"]}
    assert [name for name, mode in modes.items() if mode == "replay"] == [
        "greets-when-i-give-the-name-grace",
        "greet[grace-hello-grace]",
    ]
    recorded = [json.loads(path.read_text())["trial"].partition("::")[2] for path in project.recordings]
    assert sorted(recorded) == sorted(name for name, mode in modes.items() if mode == "live")
    assert {"greet[nobody-go-away]", "count[r2d2]", "count[c3po2]"} < set(recorded)
    assert 'user has no "nmae". Did you mean "name"?' in run.output
    assert "There is no placeholder {{uniqe}}. Did you mean {{unique}}?" in run.output

    # Any row runs alone, with a fixture's new value; and a row is held to its own values.
    site["/"] = lambda request: greeter(request, greets=request.query.get("name") != "Grace")
    run = project.run("-k", "grace or by_id", env={"USER_ID": "8"}).expect(1, passed=1, failed=2)
    assert "It replayed the recording of trial.toml::greet[ada-hello-ada]" in run.output
    assert {"name": "8"} in [request.query for request in site.requests]
