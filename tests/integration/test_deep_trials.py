import json

import pytest
from support.model import act, fly, submit
from support.notes_app import ADD, LISTED, TRIAL

DEEP = TRIAL + 'user_identity = """You are Dr. Kim, who runs\na clinic. You keep notes."""\n'


def friction(**given):
    usual = {"category": "bug", "description": "The list shows no dates", "receipt": "r1", "evidence": "Alpha"}
    return [("record_friction", usual | {"severity": "high", "ownership": "product"} | given)]


def test_only_friction_that_was_seen_is_kept_and_it_merges_across_trials(app, project, model):
    project.write("trial.toml", DEEP + DEEP.replace('"add"', '"again"') + TRIAL.replace('"add"', '"plain"'))
    scores = [{"criterion": "1", "score": "pass", "note": "Seen"}, {"criterion": "It is fast", "score": "pass"}]
    model.will(
        friction(receipt="r9", description="Billing is broken")
        + friction(evidence="Card declined", description="Billing is down", url="/billing")
        + friction()
        + friction(description="The list shows no dates at all", severity="low", blocks_pilot=True)
        + friction(category="praise", description="The list shows no dates")
        + friction(description="Saving lost my data: net::ERR_FAILED, Failed to fetch", evidence="Beta")
        + friction(description="Too few samples", ownership="seed")
        + friction(description="I have a feeling", evidence="")
        + friction(description="Every table lacks a caption", ownership="framework")
        + act("screenshot()")
        + friction(description="Not looked at yet", receipt="r2", evidence=""),
        friction(description="The rows overlap", receipt="r2", evidence="rows on top of each other", severity="medium")
        + act(*ADD, LISTED)
        + submit(verdict="Nothing is missing.", recommend="Yes", criteria_scores=scores),
        friction(severity="medium") + act(*ADD, LISTED) + submit(verdict="I would not recommend this."),
        fly(*ADD, LISTED),
    )
    run = project.run(model=model).expect(0, passed=3)
    first, second, plain = run.report["trials"]
    assert [(row["description"][:14], row["severity"], row["similar_count"]) for row in first["auto_seed"]] == [
        ("The list shows", "high", 2),
        ("Saving lost my", "high", 1),
        ("The rows overl", "medium", 1),
    ]
    assert [row["ownership"] for row in first["auto_seed_framework"] if row not in first["auto_seed"]] == ["framework"]
    assert first["auto_seed"][0]["blocks_pilot"]
    assert (len(first["friction"]), {row["url"] for row in first["friction"]}) == (7, {"/"})
    assert first["details"]["identity_headline"] == "You are Dr. Kim, who runs a clinic."
    assert first["details"]["criteria_scores"] == [
        {"criterion": "Gamma {{unique}} is listed", "score": "pass", "note": "Seen"}
    ]
    assert [trial["details"]["recommend"] for trial in (first, second)] == ["yes", "unclear"]
    worst, *_, pictured = json.loads((run.folder / "friction.json").read_text())["auto_seed"]
    assert (pictured["evidence"], (run.folder / pictured["screenshot"]).is_file()) == ("", True)
    assert (worst["severity"], worst["similar_count"], worst["trials"]) == ("high", 3, [first["id"], second["id"]])
    assert "friction" not in json.dumps(model.requests[-2]) and plain["friction"] == []


def test_a_pilots_word_decides_nothing_and_a_turn_is_kept_for_it(app, project, model):
    names = ["hasty", "rejected", "spent", "mute"]
    budgets = {"spent": "max_steps = 1\n"}
    project.write("trial.toml", "".join(DEEP.replace('"add"', f'"{name}"') + budgets.get(name, "") for name in names))
    eager = submit(recommend="yes", criteria_scores={"1": "pass"})
    model.will(
        *[eager] * 2,
        *[eager, fly(*ADD, LISTED)],
        *[act(*ADD), submit(recommend="no", pilot_blockers_summary="Too slow")],
        *["All good!"] * 3,
    )
    run = project.run(model=model).expect(1, passed=1, xfailed=2, error=1)
    hasty, rejected, spent, mute = run.report["trials"]
    assert (hasty["details"]["recommend"], hasty["details"]["criteria_scores"][0]["score"]) == ("unclear", "untested")
    assert (rejected["verdict"], mute["outcome"]) == ("PASS", "error")
    assert (spent["details"]["recommend"], spent["details"]["pilot_blockers_summary"]) == ("no", "Too slow")


def test_opinions_neither_pass_nor_hold_back_a_trial(project, site, model):
    site["/status"] = "up"
    project.configure(url=site.url)
    opinions = ["Would run a two-week pilot", "Record friction for each dead end"]
    trials = {"mixed": ["It is up", *opinions], "only": opinions, "waved": ["It is up", "Totals are right", *opinions]}
    scenario = '[[scenario]]\nname = "{}"\ntools = ["http"]\nadoption_criteria = {}\n'
    project.write("trial.toml", "".join(scenario.format(name, json.dumps(texts)) for name, texts in trials.items()))
    proof = act("http.request('GET', '/status')", "http.check(text='up', criterion='1')")
    praise = submit(recommend="yes", criteria_scores=[{"criterion": "2", "score": "pass", "note": "An opinion"}])
    model.will(proof + friction(receipt="r2", evidence="") + praise, proof + praise, proof + praise, praise)
    run = project.run(model=model).expect(0, passed=1, xfailed=2)
    mixed, only, _ = run.report["trials"]
    assert mixed["summary"] == "1 of 1 criteria proven. Not counted, as opinions or instructions: 2, 3."
    assert [criterion["opinion"] for criterion in mixed["criteria"]] == [False, True, True]
    assert [row["url"] for row in mixed["friction"]] == ["/status"]
    assert "nothing can be proven" in only["summary"]
    assert "Criterion 1 (opinion)" in (run.folder / "report.md").read_text()
    assert "opinions or instructions: 2, 3" in model.seen_by("pilot")[0]
    assert not any("two-week" in asked for asked in model.seen_by("judge"))
    assert project.run("-k", "mixed").expect(0, passed=1).trial["mode"] == "replay"


@pytest.mark.slow
def test_a_journey_keeps_to_what_the_page_shows_and_counts_each_task(app, project, model):
    app.extra = """<a href=/?a style="opacity: 0">Ghost</a> <a href=/?b style="position: fixed; left: -99em">Far</a>
    <style>p a { opacity: 0 } p:hover a { opacity: 1 }</style><p><a href=/?c>Shy</a></p>"""
    scenario = (
        '[[scenario]]\nname = "{}"\ntasks = ["Look", "Add Gamma"]\ncriteria = ["Gamma {{{{unique}}}} is listed"]\n'
    )
    project.write("trial.toml", scenario.format("journey") + 'mode = "Journey"\n' + scenario.format("typed"))
    refused = ["open('/?typed')", "click('link \"Ghost\"')", "press('Enter', 'link \"Far\"')"]
    model.will(
        act("click('link \"Shy\"')"),
        *(act("journey.task(1)", step) for step in refused),
        fly("click('link \"Shy\"')", "journey.task(2)", *ADD, LISTED),
        fly("open('/?other')", *ADD, LISTED),
    )
    run = project.run(model=model).expect(0, passed=2)
    assert not [request for request in app.site.requests if request.query.keys() & {"typed", "a", "b"}]
    assert [(row["task"], row["actions"]) for row in run.report["trials"][0]["details"]["journey"]] == [
        ("Look", 1),
        ("Add Gamma", 2),
    ]
    journey, typed = project.run("--agent-qa-journey").expect(1, passed=1, failed=1).report["trials"]
    assert [row["actions"] for row in journey["details"]["journey"]] == [1, 2]
    assert "no typed address" in typed["summary"]


@pytest.fixture
def app(app, site):
    app.site = site
    return app
