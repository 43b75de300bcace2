"""After recording, the app changes. What is the right result?"""

import itertools
import json
import re
from datetime import date

import pytest
from support.model import act, fly, judge, submit
from support.notes_app import ADD, LISTED, TRIAL, NotesApp
from support.servers import Response, redirect

DELETE = "click('listitem \"Gamma {{unique}}\" >> button')"
GONE = "check('list', text='Alpha', absent='Gamma {{unique}}')"
BANNER = (
    "<div role=dialog aria-label=Cookies>We use cookies <button onclick='parentNode.remove()'>Accept</button></div>"
)


def resume(at=None):
    return [("resume", {"at": at} if at else {})]


@pytest.fixture
def record(project, app, model):
    def record(*steps, trial=TRIAL):
        project.write("trial.toml", trial)
        project.run(model=model.will(fly(*steps or (*ADD, LISTED)))).expect(0, passed=1)
        model.requests.clear()
        return project.recordings[0]

    return record


def test_cosmetic_changes_break_nothing(project, app, record, new_site):
    app.extra = BANNER
    path = record("click('button \"Accept\"')", *ADD, DELETE, GONE)
    steps = json.loads(path.read_text())["steps"]
    assert (steps[1]["target"], steps[1]["optional"]) == ('button "Accept"', True)
    assert steps[4]["target"] == 'listitem "Gamma {{unique}}" >> button "Delete"'

    elsewhere = new_site()
    moved = NotesApp(elsewhere)
    moved.notes = ["Someone else's", "Gamma qleftover", "Beta", "Alpha"]

    def restyled(request):
        moved.notes.reverse()
        return re.sub(
            r"<(li|form|h1)\b([^>]*)>", r"<\1 class=new id=x\2><div class=wrap><span></span>", moved.page(request)
        )

    elsewhere["/"] = restyled
    project.run(f"--agent-qa-url={elsewhere.url}").expect(0, passed=1)
    assert sorted(moved.notes) == ["Alpha", "Beta", "Gamma qleftover", "Someone else's"]


@pytest.mark.parametrize("check", ["check(text='Notes')", "check('heading \"Notes\"')"])
def test_a_changed_heading_fails_though_its_text_stays_in_the_footer(project, app, record, model, check):
    app.extra = "<footer>Notes</footer>"
    before = record(check).read_text()
    app.heading = "No Notes"
    assert project.run(model=model).expect(1, failed=1).trial["verdict"] == "FAIL"
    assert (model.requests, project.recordings[0].read_text()) == ([], before)


def test_a_renamed_button_fails_in_replay_and_heals_in_auto(project, app, record, model):
    before = record(trial=TRIAL.replace('{{unique}}"]', "{{unique}} with 'Save'\"]", 1)).read_text()
    app.button, app.extra = "Store", "<button>Save and close</button>"

    summary = project.run("--agent-qa-mode=replay", model=model).expect(1, failed=1).trial["summary"]
    for part in ("step 3, click('button \"Save\"')", 'button "Store"', "trial.toml::add --agent-qa-mode=live"):
        assert part in summary

    repair = act("click('button \"Store\"')") + resume(4)
    run = project.run("--agent-qa-strict", model=model.will(repair), env={"CI": "true"}).expect(1, failed=1)
    assert project.recordings[0].read_text() == before
    assert "Store" in (run.folder / "recordings/__recordings__/trial.toml/add.json").read_text()

    run = project.run(model=model.will(repair)).expect(0, passed=1)
    assert (run.trial["mode"], len(model.seen_by("judge"))) == ("healed", 2)
    assert "- click('button \"Save\"')\n    + click('button \"Store\"')" in run.output
    assert project.recordings[0].read_text() == before.replace('\\"Save\\"', '\\"Store\\"')


def test_healing_types_no_address_and_skips_no_check(project, app, record, model, site):
    site["/checkout"], app.extra = "<h1>Checkout</h1>", "<a href=/checkout>Checkout</a>"
    before = record("click('link')", "check('heading \"Checkout\"')").read_text()
    app.extra = ""
    model.will(act("open('/checkout')"), act("check('heading')"), resume(4), resume())
    project.run(model=model).expect(1, failed=1)
    for refusal in ("may not type an address", "checks run as they are", "no check may be skipped"):
        assert refusal in model.seen_by("pilot")[-1]
    assert project.recordings[0].read_text() == before


def test_a_twin_button_is_reported_and_nothing_is_clicked(project, app, record, model, site):
    record(*ADD, DELETE, GONE)
    site["/"] = lambda request: re.sub(r"(<button name=title.*?</button>)", r"\1\1", app.page(request))
    assert "ambiguous: 2 things match" in project.run(model=model).expect(1, failed=1).trial["summary"]
    assert (site.writes[-1].path, model.requests) == ("/add", [])


def test_a_break_just_after_paying_pays_once(project, record, model, site):
    site["/"] = "<form method=post action=/pay><button>Pay</button></form><a href=/orders>Orders</a>"
    site["POST /pay"], site["/orders"] = redirect("/"), "<h1>Paid</h1>"
    record("click('button')", "click('link')", "check('heading \"Paid\"')")
    site["/"], site["/history"] = site.routes["/"].replace("orders>Orders<", "history>History<"), "<h1>Paid</h1>"
    site.requests.clear()
    run = project.run(model=model.will(act("click('button')"), act("click('link')") + resume(4))).expect(0, passed=1)
    assert "already landed" in model.seen_by("pilot")[1]
    assert (len(site.writes), run.trial["mode"]) == (1, "healed")


@pytest.mark.parametrize("answer", [redirect("/login"), ""])
def test_an_absence_on_the_wrong_page_is_no_pass(project, record, site, answer):
    record("check('button \"Export\"', absent=True)", "check('heading \"Notes\"')")
    site["/"], site["/login"] = answer, "<h1>Log in</h1>"
    project.run().expect(1, failed=1)


def test_a_change_that_the_server_no_longer_takes_is_no_pass(project, record, site):
    page = "<p id=out></p><button onclick=\"fetch('/events', {method: 'POST'}); %s; out.innerText = 'Listed'\">Add</button>"
    site["/"] = page % "fetch('/notes', {method: 'POST'})"
    record("click('button')", "check(text='Listed')")
    site["POST /notes"] = Response(status=403)
    assert "403 from POST /notes" in project.run().expect(1, failed=1).trial["summary"]
    site["/"] = page % "0"
    assert "POST /notes, which was not sent" in project.run().expect(1, failed=1).trial["summary"]


def test_leftovers_satisfy_nothing(project, app, record):
    record(ADD[0].replace(" {{unique}}", ""), ADD[1], "check(text='Gamma')")
    app.saves = False
    assert "it was true already" in project.run().expect(1, failed=1).trial["summary"]


def test_new_errors_fail_a_replay_and_known_ones_do_not(project, app, record):
    app.extra = "<script>throw new Error('old ' + Date.now())</script>"
    record()
    project.run().expect(0, passed=1)
    app.extra += "<script>analytics()</script>"
    assert "analytics is not defined" in project.run().expect(1, failed=1).trial["summary"]
    project.run(env={"AGENTQA_IGNORE_ERRORS": "analytics"}).expect(0, passed=1)


def test_an_edited_criterion_is_flown_again_and_is_red_with_no_model(project, record, model):
    record(*ADD, LISTED, "check(text='Saved')")
    project.write("trial.toml", TRIAL.replace("is listed", "is listed last"))
    assert "edited" in project.run().expect(1, failed=1).trial["summary"]
    project.run(model=model).expect(1, failed=1)
    run = project.run(model=model.will(fly(*ADD, LISTED))).expect(0, passed=1)
    assert "Dropped check('status \"Saved\"', text='Saved'" in run.output


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:200], "cut short"),
        (lambda text: text.replace('  "steps"', '<<<<<<< HEAD\n  "steps"'), "line 8 is a merge marker"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "Upgrade pytest-agentqa"),
    ],
)
@pytest.mark.slow
def test_a_damaged_recording_is_an_error_and_is_left_alone(project, record, model, damage, words):
    path = record()
    path.write_text(damaged := damage(path.read_text()))
    assert words in project.run(model=model).expect(1, error=1).trial["summary"]
    assert (path.read_text(), model.requests) == (damaged, [])


def test_a_recording_stripped_of_its_checks_proves_nothing(project, record):
    path = record()
    path.write_text(re.sub(r',\n.*"do": "check".*', "", path.read_text()))
    project.run().expect(1, failed=1)


def test_values_that_change_are_recorded_as_placeholders(project, record, site):
    numbers = itertools.count(1041)
    site["/"] = "<form method=post action=/order><button>Order</button></form>"
    site["POST /order"] = lambda request: redirect(f"/done?n={next(numbers)}")
    site["/done"] = lambda request: (
        f"<p>Order {request.query['n']} of {date.today()}<p><a href=/track?n={request.query['n']}>Track</a>"
    )
    site["/track"] = lambda request: f"<h1>Parcel {request.query['n']}</h1>"
    steps = [
        "click('button')",
        r"capture('order', 'text \"Order\"', pattern=r'Order (\d+)')",
        f"check(text='of {date.today()}')",
    ]
    text = record(*steps, f"open('{site.url}/track?n=1041')", "check('heading \"Parcel 1041\"')").read_text()
    assert "1041" not in text and "127.0.0.1" not in text and "of {{today}}" in text
    assert "Parcel 1042" in project.run().expect(0, passed=1).trial["criteria"][0]["quote"]


def test_detours_are_dropped(app, record, site):
    site["/help"], app.extra = "<h1>Help</h1>", "<a href=/help>Help</a>"
    steps = json.loads(record("click('link')", "back()", *ADD, "reload()", LISTED).read_text())["steps"]
    assert [each["do"] for each in steps] == ["open", "fill", "click", "reload", "check"]


@pytest.mark.slow
def test_an_opinion_keeps_its_judgment_while_its_quote_recurs(project, app, record, model):
    app.extra = "<p>Welcome, friend"
    model.evaluator = [judge(covered=False, receipt="r1", quote="Welcome, friend")]
    assert '"proof": "judgment"' in record("check('heading')").read_text()
    project.run().expect(0, passed=1)
    app.extra = "<p>Go away"
    project.run().expect(1, failed=1)
    model.evaluator = [judge(answer="contradicts", receipt="r1", quote="Go away")]
    assert project.run(model=model).expect(1, failed=1).trial["verdict"] == "FAIL"
    assert model.seen_by("pilot") == []


@pytest.mark.slow
def test_the_page_that_a_mistaken_check_saw_is_looked_at_again_if_it_was_quoted(project, app, model, site):
    site["/"] = """<h1>Notes</h1><p id=hello></p><script>
    addEventListener("click", () => (hello.innerText = "Welcome, friend"))</script><button>Greet</button>"""
    project.write("trial.toml", TRIAL)
    mistake = [{"receipt": "r3", "reason": "A wrong guess."}]
    said = {"answer": "supports", "receipt": "r3", "quote": "Welcome, friend", "covered": False, "effect": False}
    model.evaluator = [judge(**said, set_aside=mistake)]
    model.will(act("click('button')", "check(text='Hello')"), fly("check('heading')"))
    project.run(model=model).expect(0, passed=1)
    recording = json.loads(project.recordings[0].read_text())
    assert (recording["steps"][2], recording["criteria"][0]["step"]) == ({"do": "snapshot"}, 3)
    project.run().expect(0, passed=1)
    site["/"] = "<h1>Notes</h1><button>Greet</button>"
    assert "was not seen again" in project.run().expect(1, failed=1).trial["summary"]


@pytest.mark.slow
def test_a_fail_leaves_a_reproduction_that_never_passes(project, app, model):
    project.write("trial.toml", TRIAL)
    app.saves = False
    run = project.run(model=model.will(act(*ADD, LISTED), submit())).expect(1, failed=1)
    flag = re.search(r"--agent-qa-reproduce=\S+", run.output)[0]
    assert project.run(flag).expect(1, failed=1).trial["verdict"] == "FAIL"
    app.saves = True
    assert "did not recur" in project.run(flag).expect(1, xfailed=1).trial["summary"]
    assert project.recordings == []


@pytest.mark.slow
def test_a_reproduction_stops_failing_once_the_bug_is_mended(project, app, model):
    app.extra = "<button>Clear (3)</button>"
    project.write("trial.toml", TRIAL)
    model.evaluator = [judge(quote="Clear")]
    model.will(act("check('button \"Clear\"', text='2')"), submit())
    run = project.run(model=model, env={"CI": "true"}).expect(1, failed=1)
    file, flag = re.search(r"download (\S+) .* (--agent-qa-reproduce=\S+)", run.output).groups()
    project.write("reproduction.json", (run.folder / file).read_text())
    app.extra = "<button>Clear (2)</button>"
    assert "did not recur" in project.run(flag).expect(1, xfailed=1).trial["summary"]


@pytest.mark.slow
def test_audit_lists_what_trusts_a_toast(project, record, site):
    saved = []
    site["/"] = lambda request: (
        f"<p>{' '.join(saved)}<p role=status id=note></p><input id=field><button "
        "onclick=\"fetch('/save', {method: 'POST', body: field.value}).then(() => (note.innerText = 'Saved'))\">Save</button>"
    )
    site["POST /save"] = lambda request: saved.append(request.body.decode()) or Response()
    steps = ["fill('textbox', '{{unique}}')", "click('button')", "check(text='Saved', criterion=1)", "reload()"]
    record(
        *steps,
        "check(text='{{unique}}', criterion=2)",
        trial='[[scenario]]\nname = "save"\ncriteria = ["It is saved", "It lasts"]',
    )
    done = project.agentqa("audit", env={"PYTEST_ADDOPTS": "-n 1"})
    assert done.returncode == 1
    assert "Passes without its write: trial.toml::save, criterion 1: It is saved\n1 of 2" in done.stdout
    assert len(saved) == 1
    site["/"] = "<h1>Maintenance</h1>"
    assert "Not audited" in project.agentqa("audit", env={"AGENTQA_WAIT": "0"}).stdout


@pytest.mark.slow
def test_the_exported_test_passes_on_the_good_app_and_fails_on_the_broken_one(project, app, record, site):
    record(*ADD, LISTED, DELETE, GONE, "check(url='/')")
    assert project.agentqa("export", "trial.toml::add", "-o", "test_exported.py").returncode == 0
    assert "agentqa" not in (project.root / "test_exported.py").read_text()
    project.write(
        "conftest.py",
        """
        import shutil, pytest
        from playwright.sync_api import expect
        expect.set_options(timeout=1000)

        @pytest.fixture(scope="session")
        def browser_type_launch_args():
            found = shutil.which("chromium-headless-shell") or shutil.which("chromium")
            return {"executable_path": found} if found else {}
        """,
    )
    alone = ["-p", "no:agentqa", "-p", "playwright", f"--base-url={site.url}", "test_exported.py"]
    project.run(*alone, flag=False, cold=True).expect(0, passed=1)
    app.saves = False
    project.run(*alone, flag=False, cold=True).expect(1, failed=1)


def test_prune_removes_only_recordings_whose_trial_is_gone(project):
    project.configure(pytest='addopts = "-m smoke --deselect qa/named.toml::add"\ntestpaths = ["nowhere"]')
    project.write("qa/named.toml", TRIAL)
    project.write(
        "test_skipped.py", "import pytest\npytest.importorskip('absent')\n@pytest.mark.trial\ndef test_it(): pass"
    )
    kept = [
        project.write(name, "{}")
        for name in ("__recordings__/test_skipped.py/test_it.json", "qa/__recordings__/named.toml/add.json")
    ]
    for name in ("qa/__recordings__/named.toml/old.json", "__recordings__/deleted.md/one.json"):
        project.write(name, "{}")
    assert project.agentqa("prune", "--dry-run").stdout.count("Would remove") == 2
    assert project.agentqa("prune").returncode == 0
    assert project.recordings == kept
