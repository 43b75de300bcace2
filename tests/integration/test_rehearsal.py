"""A recording is tested before it is saved, and holds only what the claim needs."""

import itertools
import json
import re

import pytest
from junitparser import Properties
from support.batches import Change, record_and_replay
from support.model import act, fly, submit, text_of
from support.notes_app import ADD, LISTED, TRIAL
from support.servers import redirect

DELETE_ALPHA = ("click('listitem \"Alpha\" >> button')", "check('list', text='Beta', absent='Alpha')")


def test_what_does_not_replay_is_fixed_or_marked_or_not_saved(project, app, site, model):
    visits, clicks = itertools.count(100), itertools.count()
    site["/ticket"] = lambda request: f"<main><p>Ticket {next(visits)}</p></main>"
    site["POST /save"] = site["POST /sample"] = {}
    site["/sampled"] = lambda request: (
        "<main><p id=m></p><button onclick=\"fetch('/save', {method: 'POST'}).then(() => m.textContent = 'Stored');"
        + ("fetch('/sample', {method: 'POST'})" if next(clicks) == 0 else "")
        + '">Save</button></main>'
    )
    tries = {
        "uses_up": [fly(*DELETE_ALPHA), [("data_is_used_up", {})]],
        "fixed": [fly(*ADD, LISTED, "check('listitem', count=2)"), fly(*ADD, LISTED)],
        "unfixable": [fly("open('/ticket')", f"check(text='Ticket {number}')") for number in (100, 102)],
        "sampled": [fly("open('/sampled')", "click('button')", "check(text='Stored')")],
    }
    project.configure(rehearse=True)
    project.write(
        "trial.toml", "".join(f'[[scenario]]\nname = "{name}"\ncriteria = ["case-{name} works"]\n' for name in tries)
    )

    def pilot(request):
        if any(message["role"] == "assistant" for message in request["messages"]):
            return submit()
        return tries[re.search(r"case-(\w+)", text_of(request))[1]].pop(0)

    run = project.run("--agent-qa-trace=off", model=model.will(*[pilot] * 20)).expect(0, passed=4)

    results = {trial["id"].partition("::")[2]: trial for trial in run.report["trials"]}
    saved = {path.stem: json.loads(path.read_text()) for path in project.recordings}
    assert saved["uses_up"]["needs_fresh_data"] is True
    assert "count" not in json.dumps(saved["fixed"]["steps"])
    assert results["fixed"]["usage"]["model_calls"] == 4
    assert "unfixable" not in saved
    assert "Ticket 101" in results["unfixable"]["notes"][0]
    assert (saved["sampled"]["steps"][2]["sends"], saved["sampled"]["background"]) == (["POST /save"], ["POST /sample"])
    assert project.agentqa("verify", run.folder).returncode == 0

    replayed = project.run("-k", "not unfixable").expect(1, passed=2, failed=1)
    assert "uses up its starting data" in replayed.report["trials"][0]["notes"][0]


def test_a_bug_that_comes_and_goes_is_not_recorded_as_normal(project, site, model):
    post, show = "fetch('/save', {method: 'POST'});", "m.textContent = 'Done';"
    runs = {
        "nan": (show, show + "m.after('Total: NaN')"),
        "doubled_again": (post + show, post * 2 + show),
        "doubled_live": (post * 2 + show, post + show),
        "lost": (post + show, show),
        "deletes": (post + show, f"{post}fetch('/row', {{method: 'DELETE'}});{show}"),
        "cancel": (show, post + show),
        "repeated_put": (put("/note") + show, put("/note") * 2 + show),
        "was_missing": (f"fetch('/save').then(() => {{ {post} {show} }})", f"fetch('/save').then(() => {{ {show} }})"),
    }
    site["/save"] = {}
    site["POST /save"] = site["DELETE /row"] = site["PUT /note"] = {}
    for name, clicks in runs.items():
        pages = (f'<main><button onclick="{click}">Go</button><p id=m></p></main>' for click in itertools.cycle(clicks))
        site[f"/{name}"] = lambda request, pages=pages: next(pages)
    project.configure(url=site.url, rehearse=True, trace="off")
    scenario = '[[scenario]]\nname = "{0}"\nstarting_url = "/{0}"\ncriteria = ["A click on {0} says so"]\n'
    project.write("trial.toml", "".join(map(scenario.format, runs)))
    model.will(*[fly("click('button')", "check(text='Done')")] * len(runs))
    *unsteady, _, _ = project.run(model=model).expect(0, passed=len(runs)).report["trials"]

    assert all("comes and goes" in trial["notes"][0] for trial in unsteady), unsteady
    assert "POST /save 1 time live, and then 2 times" in unsteady[1]["notes"][0]
    assert len(model.seen_by("pilot")) == len(runs)
    saved, made_once = (json.loads(path.read_text()) for path in sorted(project.recordings))
    assert ("sends" in made_once["steps"][1], made_once["background"]) == (False, ["POST /save"])
    assert (saved["steps"][1]["sends"], saved["background"]) == (["PUT /note"], ["PUT /note"])


def test_a_marked_test_is_rehearsed_with_fresh_fixtures_and_reported_once(project, app, model):
    project.configure(rehearse=True)
    project.write(
        "sub/conftest.py",
        """
        import pytest

        @pytest.hookimpl(wrapper=True, tryfirst=True)
        def pytest_runtest_makereport(item):
            report = yield
            setattr(item, "rep_" + report.when, report)
            return report

        def log(event):
            with open("events", "a") as file:
                print(event, file=file)

        @pytest.fixture(scope="session")
        def wide():
            log("wide")
            yield []
            log("wide ends")

        @pytest.fixture
        def own(request, wide, tmp_path):
            log("own")
            yield
            log(f"own ends after {request.node.rep_call.outcome}")
            assert len(wide) == 1
        """,
    )
    project.write(
        "sub/test_it.py",
        """
        import pytest

        @pytest.mark.trial(criteria=["Gamma {{unique}} is listed"])
        def test_it(qa_pilot, own, wide):
            wide.append(qa_pilot.run())
            assert len(wide) == 1
        """,
    )
    run = project.run("--agent-qa-trace=off", model=model.will(fly(*ADD, LISTED))).expect(0, passed=1)
    events = (project.root / "events").read_text().splitlines()
    assert events == ["wide", "own", "own ends after passed", "own", "own ends after passed", "wide ends"]
    assert (len(set(app.notes)), len(project.recordings), len(run.junit)) == (4, 1, 1)
    assert run.trial["notes"] == ["Recorded in sub/__recordings__/test_it.py/test_it.json"]


def test_one_conversation_repairs_every_recording_with_that_control(project, app, model):
    project.write(
        "trial.toml",
        "".join(f'[[scenario]]\nname = "n{at}"\ncriteria = ["Gamma {{{{unique}}}} is listed"]\n' for at in range(3)),
    )
    project.run("--agent-qa-trace=off", model=model.will(*[fly(*ADD, LISTED)] * 3)).expect(0, passed=3)
    app.button = "More"
    app.extra = (
        "<script>const first = document.querySelector('form[action=\"/add\"] button'); first.type = 'button';"
        "first.onclick = () => first.insertAdjacentHTML('afterend', '<button>Publish</button>')</script>"
    )
    model.requests.clear()
    repair = [*act("click('button \"More\"')", "click('button \"Publish\"')"), ("resume", {"at": 4})]
    run = project.run("--agent-qa-jobs=3", model=model.will(repair)).expect(0, passed=3)
    assert [trial["mode"] for trial in run.report["trials"]] == ["healed"] * 3
    assert (len(model.seen_by("pilot")), len(model.seen_by("judge"))) == (1, 1)
    assert all("Publish" in path.read_text() for path in project.recordings)


@pytest.mark.slow
def test_a_replay_that_passes_when_retried_is_flaky(project, app, site, model):
    project.write("trial.toml", TRIAL)
    project.run("--agent-qa-trace=off", model=model.will(fly(*ADD, LISTED))).expect(0, passed=1)
    saves = iter([False, False, True, False, True, False, False])

    def add(request):
        app.saves = next(saves)
        return app.add(request)

    site["POST /add"] = add
    run = project.run("--agent-qa-retries=2", "-v").expect(0, passed=1)
    assert (run.trial["flaky"], len(run.trial["details"]["earlier_attempts"])) == (True, 2)
    assert "FLAKY" in run.output
    assert ("agentqa.flaky", "true") in [(entry.name, entry.value) for entry in run.junit[0].child(Properties)]
    assert all("laky" in (run.folder / name).read_text() for name in ("report.html", "report.md", "junit.xml"))
    assert project.agentqa("verify", run.folder).returncode == 0
    assert project.run("--agent-qa-retries=2", "--agent-qa-strict").expect(1, failed=1).trial["flaky"] is True
    assert project.run("--agent-qa-retries=1").expect(1, failed=1).trial["verdict"] == "FAIL"


@pytest.mark.slow
def test_update_accepts_what_was_found_unless_the_trial_states_the_old_value(project, site, model):
    def serve(heading, total, fee):
        site["/"] = f"<main><h1>{heading}</h1><p>Total: ${total}.00</p><p>Ships in a box</p></main>"
        site["/api"] = {"total": total, "fee": fee, "paid": fee == 1}

    flights = {
        "It has a heading and a total": ["check('heading \"Your bill\"')", "check(text='$77.00')"],
        "The total is 77 dollars": ["check(text='$77.00')"],
        "The API gives the amounts": ["http.request('GET', '/api')", "http.check(json={'total': 77, 'fee': 1})"],
        "It is settled": ["http.request('GET', '/api')", "http.check(json={'paid': True})"],
        "Nothing is overdue": ["check(text='Ships in a box', absent='Overdue')"],
    }
    project.configure(url=site.url)
    scenarios = (
        f'[[scenario]]\nname = "n{at}"\ntools = ["browser", "http"]\ncriteria = ["{text}"]\n'
        for at, text in enumerate(flights)
    )
    project.write("trial.toml", "".join(scenarios))
    serve("Your bill", 77, 1)
    project.run("--agent-qa-trace=off", model=model.will(*(fly(*steps) for steps in flights.values()))).expect(passed=5)
    before = [path.read_text() for path in project.recordings]

    serve("Overdue invoice", 82, 2)
    assert project.run("--agent-qa-update", env={"CI": "true"}).status == 4
    run = project.run("--agent-qa-update").expect(1, passed=2, failed=3)
    for said in ('expected "$77.00", found "$82.00"', 'found "Overdue invoice"', 'itself says "77.00"', "no one value"):
        assert said in run.output
    after = [path.read_text() for path in project.recordings]
    assert [old == new for old, new in zip(before, after, strict=True)] == [False, True, False, True, True]
    assert '{"total": 82, "fee": 2}' in after[2]


def saving(onclick):
    return {
        "@/": f'<main><button onclick="{onclick}">Save</button><p id=m></p></main>',
        "PUT @/note": {},
        "PUT @/layout": {},
    }


def put(path, delay=None):
    request = f"fetch('{path}', {{method: 'PUT'}})"
    return f"{request};" if delay is None else f"setTimeout(async () => {{ await 0; {request} }}, {delay});"


def shelter(*, deletes=True):
    dogs = []

    def add(request):
        dogs.append(request.form["name"])
        return redirect("dog")

    def delete(request):
        if deletes:
            dogs.clear()
        return redirect(".")

    form = "<form method=post action=add><label>Name <input name=name></label><button>Add</button></form>"
    return {
        "@/": lambda request: f"<main><ul><li>Rex{''.join(f'<li>{dog}' for dog in dogs)}</ul>{form}</main>",
        "@/dog": lambda request: f"<h1>{dogs[-1]}</h1><form method=post action=delete><button>Delete</button></form>",
        "POST @/add": add,
        "POST @/delete": delete,
    }


def wages(*, saves=True):
    stored = ["100"]

    def save(request):
        stored[0] = "275" if saves else stored[0]
        return {}

    buttons = "<button onclick='w.textContent = 275'>Raise</button><button onclick=\"fetch('save', {method: 'PUT'})\">Save</button>"
    return {"@/": lambda request: f"<main><p id=w>{stored[0]}</p>{buttons}</main>", "PUT @/save": save}


def catalogue(*rows, filters=True):
    search = "for (const row of document.querySelectorAll('li')) row.hidden = !row.textContent.includes(this.value);"
    return {
        "@/": f"<main><input aria-label=Search oninput=\"{search if filters else ''} m.textContent = 'Filtered'\">"
        f"<p id=m></p><ul>{''.join(f'<li>{row}' for row in rows)}</ul>"
        '<button onclick="menu.hidden = false">Sort</button><div id=menu role=menu hidden><p role=menuitem>By name</div>'
    }


@pytest.mark.slow
def test_a_replay_needs_only_what_the_claim_does(tmp_path):
    stored = "m.textContent = 'Stored';"
    save = ["click('button')", "check(text='Stored')"]
    removal = ["fill('textbox', 'Fido {{unique}}')", "click('button')", "click('button')"]
    removal += ["check('list', text='Rex', absent='Fido {{unique}}')"]
    search = "fill('textbox', 'Lamp')"
    lacks_desk = "check('list', text='Lamp', absent='Desk')"
    raise_wage = ["click('button \"Raise\"')", "click('button \"Save\"')", "reload()", "check(text='275')"]
    green = {
        "shown_before_saved": Change(raise_wage, wages(), wages()),
        "late_autosave": Change(save, saving(stored + put("note") + put("layout", 150)), saving(stored + put("note"))),
        "later_save": Change(save, saving(stored + put("note", 150)), saving(stored + put("note", 1050))),
        "made_and_removed": Change(removal, shelter(), {}),
        "menu_between": Change([search, "click('button')", lacks_desk], catalogue("Lamp", "Desk"), {}),
        "on_page_two": Change(
            [search, lacks_desk, "check(text='Filtered')"], catalogue("Lamp", "Desk"), catalogue("Lamp", "Sofa")
        ),
    }
    red = {
        "shown_and_not_saved": Change(raise_wage, wages(), wages(saves=False)),
        "only_autosave": Change(
            save, saving(stored + put("note") + put("layout", 150)), saving(stored + put("layout"))
        ),
        "timed_save_lost": Change(save, saving(stored + put("note", 150)), saving(stored)),
        "not_removed": Change(removal, shelter(), shelter(deletes=False)),
        "never_there": Change([search, lacks_desk], catalogue("Lamp", "Desk"), catalogue("Lamp", filters=False)),
    }
    for change in (green | red).values():
        change.judgment = {"effect": True}
    results = record_and_replay(tmp_path, green | red, lambda project: project.configure(wait=1.3))
    assert {name: result["outcome"] for name, result in results.items()} == dict.fromkeys(green, "passed") | (
        dict.fromkeys(red, "failed")
    ), results
