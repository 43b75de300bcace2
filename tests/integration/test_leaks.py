"""Secrets stay out of pytest's logs and output, whichever test runs first."""

import io
import re
import sys
import zipfile

import pytest
from support.model import fly
from support.servers import Response, redirect

SECRET = "Secret-Canary-991"
LOGS = ("--log-file=run.log", "--log-level=DEBUG", "-o", "log_cli=true", "-o", "junit_logging=all", "-rA")


def everything_written(project):
    files = (
        path
        for path in project.root.parent.rglob("*")
        if path.is_file() and path.name not in (".env", "pyproject.toml")
    )
    return "\n".join(path.read_bytes().decode(errors="replace") for path in files)


def test_no_log_holds_a_secret_or_a_value_that_a_step_hid(project, site):
    site["/"] = Response('{"token": "token-canary-0123456789"}', headers={"Set-Cookie": "sid=cookie-canary-0123"})
    project.configure(url=site.url.replace("//", "//bob:url-canary-77@"), secrets=["PW"])
    project.write(
        "test_it.py",
        """
        import logging, os, pytest

        @pytest.mark.trial
        def test_it(qa_http, caplog, record_property, subtests):
            qa_http.request("GET", "/", query={"q": "{{secret.PW}}"})
            qa_http.request("GET", "/", query={"next": "{{hidden.token}}"})
            qa_http.check(200)
            record_property("password", os.environ["PW"])
            with subtests.test():
                print(os.environ["PW"])
            try:
                raise ValueError(os.environ["PW"])
            except ValueError:
                logging.exception("It broke")
            assert os.environ["PW"] in caplog.text
        """,
    )
    run = project.run(*LOGS, env={"PW": SECRET})
    assert run.status == 0, run.output
    assert not re.findall(r"canary.*", everything_written(project).lower())
    for text in (run.output, (project.root / "run.log").read_text()):
        assert "q={{secret.PW}}" in text and "ValueError: {{secret.PW}}" in text and "{{hidden.cookie.sid}}" in text


@pytest.mark.parametrize("arguments", [["-s"], ["-p", "xdist", "-n1"]])
def test_a_plain_run_hides_them_before_any_fixture_is_used(project, arguments):
    project.configure(secrets=["PW"])
    project.write(
        "test_a.py", "import os\ndef test_it():\n    print(os.environ['PW'])\n    assert not os.environ['PW']"
    )
    project.write("test_b.py", "import os\nraise ValueError(os.environ['PW'])")
    run = project.run("--continue-on-collection-errors", *arguments, flag=False, env={"PW": SECRET})
    run.expect(1, failed=1, error=1)
    assert SECRET not in run.output and "ValueError: {{secret.PW}}" in run.output


def test_the_servers_log_loses_a_cookie_that_it_logged_first(project):
    project.write(
        "app.py",
        """
        import os
        from wsgiref.simple_server import make_server

        def app(environ, start):
            print("issued", cookie := "cookie-" + "yranac"[::-1] + "-0123")
            start("200 OK", [("Set-Cookie", f"sid={cookie}")])
            return [b"Hello"]

        make_server("127.0.0.1", int(os.environ["PORT"]), app).serve_forever()
        """,
    )
    project.configure(serve=[sys.executable, "app.py"])
    project.write(
        "test_it.py",
        "import pytest\n@pytest.mark.trial\ndef test_it(qa_http): qa_http.request('GET', '/'); qa_http.check(200)",
    )
    run = project.run().expect(0, passed=1)
    assert "issued {{hidden.cookie.sid}}" in (run.folder / "server.log").read_text()


def test_a_password_that_is_the_apps_own_word(project, site, model):
    site["/admin/"] = (
        "<h1>Site admin</h1><form method=post action=/admin/login><label>Username <input name=u></label>"
        "<label>Password <input name=p></label><button>Log in</button></form>"
    )
    site["POST /admin/login"] = lambda request: redirect(f"/admin/home?p={request.form['p']}")
    site["/admin/home"] = lambda request: (
        f"<h1>Welcome, admin</h1><p>You typed {request.query['p']}<p><a href=/admin/>Django admin</a>"
    )
    project.configure(url=site.url, secrets=["PW"])
    project.write(
        "trial.toml", '[[scenario]]\nname = "login"\nstarting_url = "/admin/"\ncriteria = ["It welcomes the admin"]'
    )
    steps = ["""fill('textbox "Username"', 'admin')""", """fill('textbox "Password"', '{{secret.PW}}')"""]
    steps += ["click('button')", "check(text='Welcome, admin')", """check('link "Django admin"')"""]
    run = project.run(model=model.will(fly(*steps)), env={"PW": "admin"}).expect(0, passed=1)

    assert project.recordings[0].read_text().count("{{secret.PW}}") == 1
    written = everything_written(project) + str(model.requests)
    for telling in ("/{{secret.PW}}", "Site {{", "Welcome, {{", "Django {{", "the {{secret", "p=admin", "typed admin"):
        assert telling not in written
    assert "You typed {{secret.PW}}" in str(run.receipts())
    project.run(env={"PW": "rotated-since"}).expect(0, passed=1)
    assert site.writes[-1].form == {"u": "admin", "p": "rotated-since"}


def test_a_binary_download_that_holds_a_secret_is_not_kept(agentqa_trial):
    bench, packed = agentqa_trial.trial.bench, io.BytesIO()
    bench.hide("token", SECRET)
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", f"<c>{SECRET}</c>" * 20)
    for content in (packed.getvalue(), SECRET.encode("utf-16"), f"é;{SECRET}".encode("latin-1")):
        assert bench.keep("download-a.bin", content).name == "download-a.bin.txt"
    assert bench.keep("download-a.bin", b"PK\xff broken").name == "download-a.bin"
