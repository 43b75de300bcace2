import json
import shutil
from pathlib import Path

import pytest
from support.club_app import ENVIRONMENT, PASSWORD, TOKEN, Club, by_form
from support.model import act, fly
from support.servers import Response, redirect


@pytest.fixture
def club(site, project):
    project.configure(url=site.url, secrets=list(ENVIRONMENT))
    project.environment |= ENVIRONMENT
    return Club(site)


def add_tests(project, name):
    shutil.copy(Path(__file__).parents[1] / "projects" / "club" / name, project.root)


def everything_kept(run, project):
    files = [*run.folder.rglob("*"), *project.recordings, run.folder.with_suffix(".xml")]
    return run.output + "".join(file.read_text(errors="replace") for file in files if file.is_file())


def test_each_way_logs_in_once_and_leaks_nothing(club, project):
    request = {"request": "POST /__test__/authenticate", "request_headers": {"X-Test-Secret": "{{secret.CLUB_TOKEN}}"}}
    personas = {
        "ann": by_form("ann"),
        "bob": request | {"json": {"role": "bob"}, "verify_url": "/desk"},
        "cy": {"storage_state": "cy.json", "verify_text": "Hello cy"},
        "dee": {"fixture": "dee", "verify_url": "/desk"},
        "robot": {"headers": {"Authorization": "Bearer {{secret.CLUB_TOKEN}}"}, "verify_url": "/desk"},
    }
    personas["eve"] = {"form": "/first", "username": "eve", "password": PASSWORD, "submit": 'button "Enter"'}
    personas["eve"] |= {"fields": {'textbox "Team"': "red"}, "verify_url": "/desk"}
    club.site["/first"] = "<form action=/second><input name=name type=text aria-label=Name></form>"
    club.site["/second"] = lambda request: (
        f"<form method=post action=/login><input type=hidden name=name value={request.query['name']}>"
        "<input type=password name=password><input aria-label=Team required><button formaction=/x>Help</button><button>Enter</button></form>"
    )
    club.site["POST /token"] = {"data": {"token": TOKEN}}
    project.configure(
        personas=personas | {"api": {"request": "/token", "token": "data.token", "verify_url": "/desk"}},
        allow_writes=False,
    )
    project.write("cy.json", json.dumps({"cookies": [{"name": "club", "value": club.admit("cy")}], "origins": []}))
    project.write("dee.txt", club.admit("dee"))
    add_tests(project, "test_ways.py")
    run = project.run().expect(0, passed=9)
    assert sorted(club.logins) == ["ann", "bob", "cy", "dee", "eve"]
    kept = everything_kept(run, project)
    assert "{{hidden.cookie.club}}" in kept
    assert not [secret for secret in (*club.sessions, PASSWORD, TOKEN) if secret in kept]


def test_a_login_that_is_not_proven_is_an_error_before_any_token_is_spent(club, project, model):
    club.site["POST /nothing"] = "OK"
    personas = {
        "wrong": by_form("ann", password="not-the-password"),
        "refused": {"request": "POST /__test__/authenticate"},
        "hollow": {"request": "POST /nothing"},
        "stale": {"storage_state": "old.json", "verify_url": "/desk"},
        "torn": {"storage_state": "torn.json"},
        "public": by_form("ann", verify_text="Hello bob"),
        "idle": {"verify_url": "/desk"},
    }
    project.configure(personas=personas)
    project.write("old.json", '{"cookies": [{"name": "club", "value": "gone"}]}')
    project.write("torn.json", '{"cookies": [')
    names = [*personas, "wrnog", "wrong"]
    tables = (
        f'[[scenario]]\nname = "t{at}"\ntasks = ["Look"]\nlogin_persona = "{name}"\n' for at, name in enumerate(names)
    )
    project.write("trial.toml", "".join(tables))
    run = project.run(model=model).expect(1, error=9)
    causes = ["Wrong password", "got 403", "looks the same", "redirected to login", "not valid JSON"]
    causes += ['does not show "Hello bob"', "no way to log in", 'Did you mean "wrong"?', "Wrong password"]
    assert [
        cause for cause, trial in zip(causes, run.report["trials"], strict=True) if cause not in trial["summary"]
    ] == []
    assert model.requests == []
    assert sum(b"not-the-password" in write.body for write in club.site.writes) == 1


def test_a_session_that_an_earlier_trial_ended_is_renewed(club, project):
    project.configure(personas={"ann": by_form("ann")})
    # The news changes on each visit, which is no sign of a login.
    club.site["/"] = lambda request: f"{club.home(request)}<a href=/news>Story {len(club.site.requests)}</a>"
    add_tests(project, "test_renewal.py")
    assert "took no step" in project.run().expect(1, passed=2, error=1).output
    assert club.logins == ["ann", "ann"]


@pytest.mark.slow
def test_one_asks_and_another_approves_and_it_replays(club, project, model):
    project.configure(personas={name: by_form(name, verify_url="/desk") for name in ("ann", "chair", "owner")})
    project.write(
        "trial.toml",
        """
        [[scenario]]
        name = "approve"
        login_persona = "ann"
        personas = ["chair"]
        starting_url = "/desk"
        criteria = ["Ann sees that the chair approved"]
        """,
    )
    title = "fill('textbox \"Title\"', 'Lamp {{unique}}')"
    steps = [title, "click('button \"ask\"')", "persona.switch('chair')", title, "click('button \"approve\"')"]
    steps += [
        "persona.switch('ann')",
        "check(text='Desk of ann')",
        "check(text='Lamp {{unique}} is approved by chair')",
    ]
    run = project.run(model=model.will(act("persona.switch('owner')"), fly(*steps))).expect(0, passed=1)
    assert 'add it to its "personas"' in model.seen_by("pilot")[1]
    assert "owner" not in club.logins
    assert not [token for token in club.sessions if token in everything_kept(run, project) + str(model.requests)]
    assert project.run().expect(0, passed=1).trial["mode"] == "replay"
    assert list(club.requests.values()) == ["approved by chair"] * 2


def test_headers_reach_the_app_alone_and_storage_ends_with_its_persona(club, project, new_site):
    other, site = new_site(), club.site
    other["/pixel"] = Response("")
    site["/hop"] = redirect(f"{other.url}/pixel")
    site["/mixed"] = (
        f"<h1>Mixed</h1><img src={other.url}/pixel><img src=/hop><iframe src=/desk></iframe><a href=/desk target=_blank>Desk</a>"
    )
    site["/spa"] = (
        "<h1></h1><script>document.querySelector('h1').append(localStorage.user ?? sessionStorage.user ?? 'nobody'); sessionStorage.user = 'left over'</script>"
    )
    stored = {"origins": [{"origin": site.url, "localStorage": [{"name": "user", "value": "Eve"}]}]}
    project.write("eve.json", json.dumps(stored))
    robot = {"headers": {"Authorization": "Bearer {{secret.CLUB_TOKEN}}"}, "verify_url": "/desk"}
    project.configure(
        personas={"robot": robot, "eve": {"storage_state": "eve.json", "verify_url": "/spa", "verify_text": "Eve"}}
    )
    add_tests(project, "test_switching.py")
    project.run(flag=False).expect(0, passed=1)
    assert len(other.requests) == 2
    assert TOKEN not in str(other.requests)
