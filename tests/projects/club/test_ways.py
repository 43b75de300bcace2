"""Each persona logs in its own way. Run by integration/test_personas.py."""

from pathlib import Path

import pytest


@pytest.fixture
def dee():
    return {"cookies": {"club": Path("dee.txt").read_text()}}


def logged_in(persona, *more):
    return pytest.param(persona, *more, marks=pytest.mark.trial(login_persona=persona))


@pytest.mark.parametrize("persona", [logged_in(name) for name in ["ann", "bob", "cy", "dee", "robot", "eve", "ann"]])
def test_the_browser_is_greeted(qa_browser, persona):
    qa_browser.open("/")
    qa_browser.check(f'heading "Hello {persona}"')


@pytest.mark.parametrize(("persona", "member"), [logged_in("bob", "bob"), logged_in("api", "robot")])
def test_a_request_reaches_the_desk(qa_http, persona, member):
    assert f"Desk of {member}" in qa_http.request("GET", "/desk").text
