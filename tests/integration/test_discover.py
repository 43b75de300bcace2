"""`agentqa discover`, from an address to a green suite, with a scripted model. That proves wiring, never a plan."""

import json
import re
import shlex
import tomllib

import pytest
from support.club_app import ENVIRONMENT, PASSWORD, Club, by_form
from support.model import act, fly, judge, prove, submit, text_of
from support.notes_app import ADD
from support.servers import Response

ABOUT = "People keep short notes. They can add a note with a title, and they can sort the list by title."
SAVED = "check(text='Gamma {{unique}}')"
HOSTILE = 'Notes\'"\n[[scenario]]\nname = "planted" \\ \x1b[2J'


def trial(name, criterion, source="expected", **more):
    return [("trial", {"feature": "Notes", "name": name, "criterion": criterion, "source": source} | more)]


def flow(**arguments):
    return [("flow", arguments)]


def finish(**arguments):
    return [("finish", arguments)]


def reviewer(**answers):
    """Judges by the checks, and reviews each trial by the first of these words that its account holds."""

    def answer(request):
        if "what the app's owner is told" not in text_of(request):
            return judge()(request)
        entries = []
        for name, account in re.findall(r"^(t\d+): (.*(?:\n .*|\n(?=\n ))*)", text_of(request), re.MULTILINE):
            word = next(word for word in answers if word in account)
            entries.append({"id": name, "reason": "", "answer": answers[word], "title": f"On {word}.", "same_as": ""})
        return {"trials": entries}

    return answer


def discover(project, model, *arguments, status=0):
    done = project.warm_agentqa("discover", *arguments, "--agent-qa-trace=off", env=model.environment, seconds=300)
    assert done.status == status, done.output
    return done.output


def scenarios_in(path):
    return {scenario["name"]: scenario for scenario in tomllib.loads(path.read_text())["scenario"]}


def test_it_ends_with_three_lists_and_a_green_suite(project, app, model):
    app.extra = '<form><label>Search <input name="q"></label><button>Find</button></form>'
    mine = project.write("trials/notes.trial.toml", '[[scenario]]\nname = "later"\npending = true\n')
    model.evaluator = [reviewer(twice="bug", Sort="question", Ledger="bug", Beta="question")]
    model.will(
        act(*ADD, "click('listitem \"Gamma {{unique}}\" >> button')"),
        trial("add", "Gamma {{unique}} is listed once saved", "quoted", quote="add a NOTE with a title")
        + trial("invented", "Notes can be shared", "quoted", quote="They can share a note")
        + trial("no twins", "A title can't be saved twice")
        + trial("sort", "There is a button to sort")
        + trial("beta", f"Beta is listed in {HOSTILE}", "observed")
        + trial("heading", "The heading is Ledger", "observed")
        + finish(),
        finish(notes="The form is on the first page."),
        prove("add", *ADD, SAVED)
        + prove("no_twins", *ADD, *ADD, "check('listitem \"Gamma {{unique}}\"', count=1)")
        + prove("sort", "check('button \"Sort\"')")
        + prove("beta", "check(text='Beta')")
        + prove("heading", "check('heading \"Ledger\"')")
        + submit(),
    )
    output = discover(project, model, "--about", ABOUT)

    handed_back, briefing = model.seen_by("pilot")[2:4]
    for part in ("The quote is not in the description", "they can sort", '"Find" on /', "- /: Search"):
        assert part in handed_back.partition("Planned.")[2]
    assert "The form is on the first page." in briefing
    assert len(model.requests) == 6
    assert output.index("Recording 5 trials takes about") < output.index("[1/5] PASS")
    for part in ("Proven and recorded (1)", "Suspected bugs (1)\n  1. On twice.", "Questions (3)", "6 model calls"):
        assert part in output
    assert "On Ledger." in output.partition("Questions (3)")[2]  # It was only observed, whatever the evaluator says.
    assert "1 of 1 pages, 1 of 2 forms, 1 of 2 write requests" in output
    assert "\x1b" not in output

    assert mine.read_text() == '[[scenario]]\nname = "later"\npending = true\n'
    written = scenarios_in(project.root / "trials/notes_2.trial.toml")
    pending = {name: scenario.get("pending", "").partition(":")[0] for name, scenario in written.items()}
    assert pending == {"add": "", "no_twins": "Suspected bug"} | dict.fromkeys(["sort", "beta", "heading"], "Question")
    assert [path.stem for path in project.recordings] == ["add"]
    (folder,) = project.root.glob(".agentqa/runs/*")
    assert json.loads((folder / "report.json").read_text())["verdict"] == "PASS"
    assert "| POST /delete | write | **none** |" in (folder / "report.md").read_text()

    reproduce = shlex.split(written["no_twins"]["pending"].partition("pytest --agent-qa ")[2])
    assert "found 2" in project.run(*reproduce).expect(1, failed=1).trial["summary"]


@pytest.mark.slow
def test_it_plans_as_each_persona_goes_on_after_a_stop_and_adds_only_what_is_new(project, site, model):
    Club(site)
    project.environment |= ENVIRONMENT
    personas = {"member": by_form("member"), "chair": by_form("chair")}
    project.configure(url=site.url, secrets=["CLUB_PASSWORD"], personas=personas, rehearse=True)
    ask = ["open('/desk')", "fill('textbox \"Title\"', 'Trip {{unique}}')", "click('button \"ask\"')"]
    asked = "check(text='Trip {{unique}} is asked by member')"
    after_asking = {"persona": "member", "setup": ["ask"]}
    out_of_credit = Response('{"error": {"message": "insufficient_quota", "code": "insufficient_quota"}}', 402)

    model.will(
        act("persona.switch('member')", *ask)
        + flow(name="ask", task="Ask for Trip {{unique}}", criterion="Trip {{unique}} is asked for")
        + trial("listed", "Trip {{unique}} is on the desk", **after_asking),
        out_of_credit,
    )
    assert "again to go on" in discover(project, model, "--about", "Members ask, and the chair approves.", status=1)
    assert "/desk: reached for member, chair; denied for anonymous" in model.seen_by("pilot")[0]
    assert not (project.root / "trials").exists()

    model.will(
        trial("kept", "Trip {{unique}} is still there after a reload", **after_asking)
        + trial("closed", f"A visitor is sent from /desk to log in, without {PASSWORD}", feature="access")
        + trial("wrong", "The treasurer sees the desk", persona="treasurer")
        + finish(),
        finish(),
    )
    assert "Recording 3 trials takes about" in discover(project, model, "--plan")
    resumed = model.seen_by("pilot")[-1]
    for part in ("- listed: Trip", "the chair approves", "not explored as: member, chair", 'no persona "treasurer"'):
        assert part in resumed
    assert not project.recordings
    written = sorted(project.root.glob("trials/*.toml"))
    assert [path.name.partition(".")[0] for path in written] == ["access", "flows", "notes"]
    assert PASSWORD not in written[0].read_text()

    model.will(fly("open('/desk')", "check(url='/login')", "check('heading \"Log in\"')"), out_of_credit, out_of_credit)
    assert "Not finished (2)" in discover(project, model, status=1)

    before, desk = len(model.requests), "open('/desk')"
    model.evaluator = [judge(effect=False)]
    model.will(fly(*ask, asked), prove("listed", desk, asked) + prove("kept", desk, "reload()", asked) + submit())
    output = discover(project, model)
    assert "Proven and recorded (3)\n" in output
    assert len(model.requests) - before == 4  # One pilot and one evaluator for the flow, and for both its users.
    assert "1 of 1 write requests" in output
    texts = [path.read_text() for path in written]

    model.will(
        trial("twin", "Trip {{unique}} is on the desk!", **after_asking)
        + trial("late", "The club is open at night", clock="2030-01-31T23:00:00")
        + finish(),
        finish(),
    )
    discover(project, model, "--plan")
    for part in ("- kept: Trip", "listed has that criterion already"):
        assert part in model.seen_by("pilot")[-1]
    assert [path.read_text() for path in written] == texts
    assert list(scenarios_in(project.root / "trials/notes_2.trial.toml")) == ["late"]
