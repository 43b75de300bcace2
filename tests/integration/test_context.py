"""`context`: one set of options for the browser, HTTP steps and logins."""

import base64
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from support.servers import Response, Site
from support.tls import self_signed

PROJECT = Path(__file__).parents[1] / "projects" / "context"
PASSWORD = "gate-0123456789"
PAGE = """<h1>Shops</h1><p id=facts></p><p id=place></p><p id=data></p><img src="OTHER/logo.png"><script>
const { locale, timeZone } = Intl.DateTimeFormat().resolvedOptions();
facts.textContent = `${locale} in ${timeZone}, ${innerWidth} wide, dark ${matchMedia("(prefers-color-scheme: dark)").matches}`;
facts.append(` on ${new Date().toLocaleDateString("sv")}`);
navigator.geolocation.getCurrentPosition((at) => (place.textContent = `Near ${at.coords.latitude}`));
fetch("/api").then((answer) => answer.json()).then((api) => (data.textContent = `Speaks ${api.language}`));
</script>"""


def gated(answer):
    def respond(request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        if headers.get("authorization") != f"Basic {base64.b64encode(f'ada:{PASSWORD}'.encode()).decode()}":
            return Response("Who are you?", 401, {"WWW-Authenticate": 'Basic realm="staging"'})
        return answer(headers)

    return respond


@pytest.fixture
def staging(tmp_path, new_site):
    """Self-signed and behind basic auth. Its page shows an image from `staging.other`, which asks for a login too."""
    with closing(Site(self_signed(tmp_path))) as site:
        site.other = new_site()
        site.other["/logo.png"] = gated(lambda headers: "")
        site["/"] = gated(lambda headers: PAGE.replace("OTHER", site.other.url))
        site["/api"] = gated(lambda headers: {"language": headers.get("accept-language", "").partition(",")[0]})
        site["POST /login"] = gated(lambda headers: Response(headers={"Set-Cookie": "who=ada"}))
        site["/me"] = gated(lambda headers: "Hello Ada" if "cookie" in headers else Response("No", 403))
        yield site


def test_the_options_serve_browser_requests_and_logins_on_any_machine(project, staging):
    shutil.copytree(PROJECT, project.root, dirs_exist_ok=True)
    context = {
        "ignore_https_errors": True,
        "http_credentials": {"username": "ada", "password": "{{secret.GATE}}"},
        "extra_http_headers": {"X-Stage": "blue"},
        "color_scheme": "dark",
    }
    personas = {"ada": {"request": "POST /login", "verify_url": "/me"}}
    project.configure(url=staging.url, secrets=["GATE"], context=context, personas=personas, wait=3)
    run = project.run(env={"GATE": PASSWORD, "TZ": "Asia/Tokyo", "LANGUAGE": "ja", "LC_ALL": "ja_JP.UTF-8"})
    run.expect(1, passed=3, error=3)
    said = [trial["summary"] for trial in run.report["trials"] if trial["outcome"] == "error"]
    assert all("The certificate of" in summary and "ignore_https_errors" in summary for summary in said[:2]), said
    assert 'refused its "context"' in said[2]
    assert "telepathy" in said[2]
    assert {
        {name.lower(): value for name, value in request.headers.items()}.get("x-stage")
        for request in staging.requests
        if "authorization" in map(str.lower, request.headers)
    } == {"blue"}
    assert staging.other.requests
    assert not [
        name
        for request in staging.other.requests
        for name in request.headers
        if name.lower() in ("authorization", "x-stage")
    ]
    assert not [path for path in run.folder.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()]


class TestInPlainTests:
    @pytest.fixture
    def browser_context_args(self):
        return {
            "ignore_https_errors": True,
            "permissions": ["geolocation"],
            "geolocation": {"latitude": 12, "longitude": 34},
        }

    @pytest.fixture
    def agentqa_url(self, staging):
        return staging.url.replace("//", f"//ada:{PASSWORD}@")

    def test_the_fixture_is_honoured_and_a_login_in_the_address_lets_the_page_fetch(self, qa_browser, qa_http):
        qa_browser.open()
        qa_browser.check(text="Near 12")
        qa_browser.check(text="Speaks en-US")
        qa_http.request("GET", "/api")
        qa_http.check(200)


class TestThroughAProxy:
    @pytest.fixture
    def proxy(self, new_site):
        return new_site()

    @pytest.fixture
    def browser_context_args(self, proxy):
        return {"proxy": {"server": proxy.url}}

    def test_pages_and_requests_both_take_it(self, proxy, site, qa_browser, qa_http):
        proxy["/"] = "By proxy"
        qa_browser.open()
        qa_browser.check(text="By proxy")
        qa_http.request("GET", "/")
        qa_http.check(text="By proxy")
        assert site.requests == []


def test_a_browser_that_is_not_chromium_is_refused_and_never_started(project, site):
    firefox = project.write("firefox", "#!/bin/sh\ntouch started\n")
    firefox.chmod(0o755)
    shutil.copytree(PROJECT, project.root, dirs_exist_ok=True)
    project.configure(url=site.url)
    run = project.run("-k", "usual", env={"AGENTQA_BROWSER": str(firefox)}).expect(1, error=1)
    assert "is not supported, since it is not built on Chromium" in run.trial["summary"]
    assert not (project.root / "started").exists()
