"""A secret that the app echoes in every way appears nowhere."""

import html
import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.model import KEY, act, fly
from support.servers import Response, redirect
from support.spellings import forms_of

from pytest_agentqa.engine.redaction import Redactor, is_plain_address

PASSWORD, COOKIE = 'c@n"ary &+é9', "cookie-canary-0123456789"
LOG_IN = ("fill('textbox', '{{secret.PASSWORD}}')", "click('button')")
TRIAL = '[[scenario]]\nname = "login"\ncriteria = ["It welcomes"]'


@pytest.fixture
def leaky(site, project):
    def welcome(request):
        secret = request.query["p"]
        echoes = "".join(f"<p>{html.escape(form)}" for form in forms_of(secret))
        script = f"<script>console.log({json.dumps(secret)}); throw new Error({json.dumps(secret)})</script>"
        return f"<title>{html.escape(secret)}</title><h1>Welcome</h1>{echoes}<p>{request.headers['Cookie']}<a href='/file?p={quote(secret)}'>Get</a>{script}"

    site["/"] = "<form method=post action=/login><input type=password name=p><button>Log in</button></form>"
    site["POST /login"] = lambda request: redirect(
        f"/home?p={quote(request.form['p'])}", **{"Set-Cookie": f"sid={COOKIE}"}
    )
    site["/home"] = welcome
    site["/file"] = lambda request: Response(request.query["p"], headers={"Content-Disposition": "attachment"})
    project.configure(url=site.url, secrets=["PASSWORD"])
    project.write(".env", f"PASSWORD='{PASSWORD}'")
    return site


def test_it_reaches_the_app_and_nothing_else(project, leaky, model):
    project.write("trial.toml", TRIAL)
    project.write(
        "test_it.py",
        """
        import dotenv, pytest

        @pytest.mark.trial
        def test_fails(qa_browser):
            password = dotenv.dotenv_values()["PASSWORD"]
            print(password)
            qa_browser.open("/")
            qa_browser.fill("textbox", password)
            qa_browser.click("button")
            assert password == qa_browser.check(text=password).text
        """,
    )
    model.will(
        act(*LOG_IN, "find('ary')", "snapshot(page=1)", "screenshot()"), fly("check('heading')", "click('link')")
    )
    plugins = ["-p", "html", "-p", "metadata", "-p", "html_fixtures", f"--html={project.root}/page.html"]
    run = project.run("--showlocals", "-rA", *plugins, model=model).expect(1, passed=1, failed=1)

    assert [each.form["p"] for each in leaky.writes] == [PASSWORD] * 2
    files = [path for path in project.root.parent.rglob("*") if path.is_file() and path.name != ".env"]
    kept = {str(path): path.read_bytes().decode(errors="replace") for path in files}
    for place, text in (kept | {"requests": json.dumps(model.requests, ensure_ascii=False)}).items():
        for form in (*forms_of(PASSWORD), "ary &", "ary%20", COOKIE, KEY):
            assert form not in text, place
    assert "{{secret.PASSWORD}}" in run.output
    assert not [path for path in files if path.suffix == ".zip"]

    project.run("trial.toml", env={"PASSWORD": "rotated-since"}).expect(0, passed=1)
    assert leaky.writes[-1].form["p"] == "rotated-since"


def test_screenshots_mask_it(project, site):
    site["/"] = "<input oninput='echo.innerText = value'><div id=echo style='font: 20px monospace'></div>"
    project.configure(url=site.url, secrets=["ONE", "TWO"])
    project.write(
        "test_it.py",
        """
        def test_it(qa_browser):
            def picture(text):
                qa_browser.open("/")
                qa_browser.fill("textbox", text)
                return qa_browser.screenshot().artifacts[0].sha256

            assert picture("{{secret.ONE}}") == picture("{{secret.TWO}}")
            assert picture("plain one") != picture("plain two")
        """,
    )
    project.run(flag=False, env={"ONE": "first-secret", "TWO": "other-hidden"}).expect(0, passed=1)


def test_only_listed_variables_are_secrets(project, leaky, model):
    project.write("trial.toml", TRIAL)
    run = project.run(model=model.will(act("fill('textbox', '{{secret.OPENAI_API_KEY}}')", "click('button')"))).expect(
        1, error=1
    )
    assert 'add it to "secrets"' in run.trial["summary"]
    assert leaky.writes == []


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(st.text(st.characters(categories=["L", "N", "P", "S"]) | st.sampled_from(" \\\"'%&+"), min_size=4, max_size=12))
def test_any_secret_is_removed_in_any_encoding(middle):
    secret = f"zq{middle}qz"
    redactor = Redactor({"secret.X": secret})
    for form in forms_of(secret):
        clean = redactor.text(f"before {form} after")
        assert "{{secret.X}}" in clean and form not in clean
        assert redactor.text(clean) == clean


def test_a_shortened_or_recased_secret_and_a_password_in_the_url(project, site):
    site.close()
    project.configure(url=site.url.replace("//", "//stage:UrlCanary%401@"), secrets=["TOKEN"])
    project.write(
        "test_it.py",
        """
        import os, warnings, pytest
        pytestmark = pytest.mark.trial

        def test_shortened():
            warnings.warn(os.environ["TOKEN"].lower())
            assert os.environ["TOKEN"] == "other"

        def test_reason():
            pytest.xfail(os.environ["TOKEN"])

        def test_down(qa_browser):
            qa_browser.open("/")
        """,
    )
    run = project.run("-rA", env={"TOKEN": "TokCanaryAbCdEfGhIj0123456789EndCanary"}).expect(
        1, failed=1, xfailed=1, error=1
    )
    for path in (path for path in run.folder.parent.rglob("*") if path.is_file()):
        assert "canary" not in path.read_text().lower(), path


def test_a_cookie_that_only_says_where_to_return_does_not_spoil_a_recording(project, site, model):
    site["/"] = "<h1>Welcome</h1>"
    site["/user/settings"] = Response("<h1>Sign in</h1>", headers={"Set-Cookie": "back=%2Fuser%2Fsettings; HttpOnly"})
    project.configure(url=site.url)
    project.write("trial.toml", TRIAL)
    project.run(model=model.will(fly("open('/user/settings')", "check(text='Sign in')"))).expect(0, passed=1)
    assert project.run().expect(0, passed=1).trial["mode"] == "replay"


@pytest.mark.parametrize(
    ("value", "is_plain"),
    [
        ("%2Fnotifications%3Fpage%3D2", True),
        ('"http://localhost:8000/orders/17"', True),
        ("/reset/9f8e7d6c5b4a3210", False),
        ("/invite/123e4567-e89b-12d3-a456-426614174000", False),
        ("/Zq1+aB/9xT+kL2/mN0=", False),
        ("https://ada:plum@localhost/", False),
        ("correct-horse-battery", False),
    ],
)
def test_an_address_with_a_token_in_it_is_still_a_secret(value, is_plain):
    assert is_plain_address(value) is is_plain


@pytest.mark.parametrize("cookie", [{}, {"Set-Cookie": f"guest={COOKIE}; HttpOnly"}])
def test_a_trace_is_kept_only_without_a_session(project, site, model, cookie):
    site["/"] = Response("<h1>Welcome</h1>", headers=cookie)
    project.configure(url=site.url)
    project.write("trial.toml", TRIAL)
    run = project.run(model=model.will(fly("check('heading')"))).expect(0, passed=1)
    assert ("trace.zip" in [each["name"] for each in run.trial["artifacts"]]) == (not cookie)
