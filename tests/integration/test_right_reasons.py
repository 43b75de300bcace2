"""Signing, coverage and the count of criteria give their verdicts for the right reason."""

import time

import pytest
from support.club_app import ENVIRONMENT, Club, by_form
from support.servers import Response, redirect

from pytest_agentqa.core.result import CriterionResult
from pytest_agentqa.engine.summary import summarise
from pytest_agentqa.engine.verdict import Circumstances

FORM = "<p>I have the authority to sign</p><form method=post><button>Sign</button></form>"
HOOKS = """
from urllib.request import urlopen

from pytest_agentqa import Signing

def pytest_agentqa_signing(item, url, state, validator_reject):
    link = f"/{item.name.removeprefix('test_')}/{'good' if state == 'fresh' and not validator_reject else 'bad'}"
    return Signing(link=link, status=lambda: urlopen(f"{url.rstrip('/')}/status?of={link}").read().decode().rpartition(">")[2])

def pytest_agentqa_after_trial(trial):
    assert "signing_outcomes" in trial.details
"""
TEST = """
@pytest.mark.trial({key})
def test_{name}(qa_http):
    qa_http.request("GET", "/")
    qa_http.check(text="Agreements")
"""


def test_a_refusal_to_sign_passes_only_for_the_reason_that_is_named(site, project):
    rejected, expired = "signing_validator_reject=True", "signing_token_state='expired'"
    # The key, the answer to signing, whether a good document can be signed, and the verdict.
    cases = {
        "no_route": (rejected, Response("No such page", 404), True, "FAIL"),
        "csrf": (rejected, Response("Forbidden", 403), False, "NOT_VERIFIED"),
        "in_german": (rejected, Response("Keine Vollmacht", 403), True, "PASS"),
        "crash": (expired, Response("This link has expired", 500), True, "FAIL"),
        "gone": (expired, Response("Vorbei", 410), False, "PASS"),
    }
    signed = set()

    def sign(request):
        signed.add(request.path)
        return "Thanks"

    site["/"], site["/status"] = "Agreements", lambda request: "signed" if request.query["of"] in signed else "pending"
    for name, (_, answer, signs, _) in cases.items():
        site[f"/{name}/bad"], site[f"/{name}/good"] = FORM, FORM
        site[f"POST /{name}/bad"], site[f"POST /{name}/good"] = answer, sign if signs else answer
    project.configure(url=site.url)
    project.write("deals/conftest.py", HOOKS)
    tests = (TEST.format(name=name, key=case[0]) for name, case in cases.items())
    project.write("deals/test_it.py", "import pytest\n" + "".join(tests))
    trials = project.run().report["trials"]
    assert [trial["verdict"] for trial in trials] == [case[3] for case in cases.values()], [
        trial["summary"] for trial in trials
    ]
    assert "got HTTP 404, which is no refusal" in trials[0]["summary"]


def test_an_inferred_criterion_is_not_counted_as_proven():
    criteria = [
        CriterionResult(id=source, text="It works", source=source, verdict="PASS", reason="")
        for source in ("plan", "inferred_from_diff")
    ]
    summary = summarise(
        "PASS", "passed", "live", criteria, Circumstances(), pilot_stopped="", last_step="", record_command=""
    )
    assert summary.startswith("1 of 1 criteria proven.")


@pytest.mark.slow
def test_coverage_leaves_no_page_polling_and_lets_the_front_door_redirect(site, project):
    club = Club(site)
    front = '<h1>Welcome</h1><a href="/live">Live</a>'
    site["/"] = lambda request: redirect("/desk") if club.who(request) else front
    site["/live"] = (
        '<a href="/quiet">On</a><script>setInterval(() => new Image().src = "/poll?" + Date.now(), 400)</script>'
    )
    site["/poll"], site["/vault/start"], site["/weg"] = "", "Gold", "<h1>Seite nicht gefunden</h1>"
    site["/vault"] = lambda request: redirect("/vault/start") if club.who(request) else "Lobby"
    polls_meanwhile = []

    def quiet(request):
        known = len(site.requests)
        time.sleep(0.6)
        polls_meanwhile.extend(later for later in site.requests[known:] if later.path == "/poll")
        return '<a href="/weg">On</a>'

    site["/quiet"] = quiet
    ann = by_form("ann", allowed=["/"], denied=["/vault"], verify_url="/desk")
    project.configure(url=site.url, secrets=list(ENVIRONMENT), personas={"ann": ann})
    project.environment |= ENVIRONMENT
    pages = project.run("--agent-qa-coverage").trial["details"]["coverage"]["pages"]
    visits = {page["url"]: (page["visits"]["ann"]["status"], page["visits"]["ann"]["unexpected"]) for page in pages}
    assert [visits[url] for url in ("/", "/vault", "/quiet", "/weg")] == [
        ("reached", False),
        ("reached", True),
        ("reached", False),
        ("missing", False),
    ]
    assert polls_meanwhile == []
