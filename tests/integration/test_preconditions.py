"""--agent-qa-fresh-db, and signing states."""

import pytest
from support.model import fly
from support.plugin_projects import copy_into

from pytest_agentqa import demo

OPEN = ("signing.read_inbox()", "signing.open_signing_link()")


def test_the_reset_runs_before_each_trial_and_its_fixtures(site, project):
    site["/"] = "Up"
    project.configure(url=site.url)
    copy_into(project, "seeded")
    assert "has nothing to run" in project.run("--agent-qa-fresh-db").expect(1, error=2, skipped=1).output
    project.configure(reset="echo No database >&2; exit 3")
    assert "status 3. It wrote:\nNo database" in project.run("--agent-qa-fresh-db").expect(1, error=2, skipped=1).output
    project.configure(reset="echo {url} >> log")
    project.write("conftest.py", "def pytest_agentqa_reset(): print('hook', file=open('log', 'a'))")
    project.run("--agent-qa-fresh-db").expect(0, passed=2, skipped=1)
    project.run("-k", "1").expect(0, passed=1)
    assert (project.root / "log").read_text().split() == [site.url, "hook", "seed"] * 2 + ["seed"]


def test_a_state_that_nothing_provides_is_an_error(app, project, model):
    keys = {
        "expired": 'signing_token_state = "expired"',
        "unsigned": 'signing_token_state = "already_signed"',
        "rejected": "signing_validator_reject = true",
        "named": 'stop_when = "After sign_document"',
        "mail": 'tools = ["inbox"]',
    }
    project.write(
        "trial.toml", "".join(f'[[scenario]]\nname = "{name}"\ntasks = ["Go"]\n{key}\n' for name, key in keys.items())
    )
    project.write(
        "conftest.py",
        """
        from pytest_agentqa import Signing

        def pytest_agentqa_signing(state):
            return Signing(link="/", status=lambda: "pending") if state == "already_signed" else None
        """,
    )
    summaries = [trial["summary"] for trial in project.run(model=model).expect(1, error=5).report["trials"]]
    assert ["Nothing provides" in summary for summary in summaries] == [True, False, True, True, False]
    assert "must start signed, but it is pending" in summaries[1]
    assert model.requests == []


@pytest.fixture
def shop(project, tmp_path):
    project.root = tmp_path / "shop"
    demo.write(project.root)
    return project


def test_the_store_overrules_a_contented_pilot_and_evaluator(shop, model):
    source = shop.root / "shop/features/agreements.py"
    lax = source.read_text().replace('agreement["expires"] < time.time()', "False")
    source.write_text(lax.replace('not agreement["may_sign"]', "False"))
    keys = {
        "expired": 'signing_token_state = "expired"',
        "rejected": "signing_validator_reject = true",
        "declined_instead": "",
        "declined": 'signing_expect = "declined"',
    }
    tables = (
        f'[[scenario]]\nname = "{name}"\ntasks = ["Open the signing link"]\n{key}\n' for name, key in keys.items()
    )
    shop.write("lax.trial.toml", "".join(tables))
    content = "check('heading \"Trade agreement\"')"
    declining = fly(*OPEN, "signing.decline_signing('Too dear')", "check(text='was declined')")
    model.will(
        fly(*OPEN, content),
        fly(*OPEN, "signing.sign_document(authority_confirmed=true)", "check(text='was signed')"),
        declining,
        declining,
    )
    trials = shop.run("lax.trial.toml", model=model).expect(1, failed=3, passed=1).report["trials"]
    assert {trial["criteria"][0]["verdict"] for trial in trials} == {"PASS"}
    outcomes = [trial["details"]["signing_outcomes"] for trial in trials]
    assert [(outcome["expected"], outcome["final_status"], outcome["status"]) for outcome in outcomes] == [
        *[("pending", "signed", "fail")] * 2,
        ("signed", "declined", "fail"),
        ("declined", "declined", "pass"),
    ]
    assert "must end pending, but it is signed" in trials[0]["summary"]


def test_a_page_with_a_pad_is_signed_and_one_that_asks_why_is_declined(site, qa_browser, qa_tools):
    site["/"] = """<button>Sign in</button><input aria-label=Search><form method=post action=/sign>
    <input name=name required><input type=checkbox name=sure aria-label=Sure><input type=hidden id=n name=strokes>
    <canvas onpointermove="n.value = +n.value + event.buttons"></canvas>
    <button>Sign document</button><button type=button onclick="ask.showModal()">Decline to sign</button></form>
    <dialog id=ask><form method=post action=/no><textarea name=why></textarea><button>Decline</button></form></dialog>"""
    for do in (qa_tools("signing").sign_document, lambda: qa_tools("signing").decline_signing("Too dear")):
        qa_browser.open("/")
        do()
    signed, declined = (write.form for write in site.writes)
    assert (signed["name"], signed["sure"], int(signed["strokes"]) > 3) == ("Sam Signer", "on", True)
    assert declined == {"why": "Too dear"}


def test_a_replay_fails_when_a_link_that_is_called_expired_still_signs(shop):
    """The recording was made by a real model. Its checks all hold here."""
    source = shop.root / "shop/features/agreements.py"
    source.write_text(source.read_text().replace('agreement["expires"] < time.time()', "False"))
    page = shop.root / "shop/templates/agreement.html"
    page.write_text(
        page.read_text()
        .replace("Trade agreement</h1>", "This link has expired</h1>")
        .replace(">Sign<", ">Unterschreiben<")
    )
    run = shop.run("signing.trial.toml::expired_link", "--agent-qa-fresh-db").expect(1, failed=1)
    assert (run.trial["mode"], run.trial["criteria"][0]["verdict"]) == ("replay", "PASS")
    assert "must end pending, but it is signed" in run.trial["summary"]


def test_a_server_that_signs_what_its_page_refuses_fails(site, project):
    site["/sign"] = "This link has expired"
    project.configure(url=site.url)
    copy_into(project, "signs_when_expired")
    assert "but it is signed" in project.run().expect(1, failed=1).trial["summary"]
