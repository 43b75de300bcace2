import json
import re
from pathlib import Path

import pytest
from support.club_app import ENVIRONMENT, Club, by_form
from support.servers import Response, redirect


def links(*paths):
    return "<h1>Page</h1>" + "".join(f'<a href="{path}">Link</a>' for path in paths)


def statuses(run, persona="anonymous"):
    return {page["url"]: page["visits"][persona]["status"] for page in run.trial["details"]["coverage"]["pages"]}


@pytest.mark.slow
def test_a_url_is_enough_and_each_fault_is_named_with_its_referrer(site, project, new_site):
    other = new_site()
    fine = ["/late", "/calendar?month=1", "/file", "/away", "/moved", "/writer", "/spa#/one"]
    site["/"] = links(
        *fine,
        "/list",
        "/private",
        "/settings/sso",
        "/notes/1/delete",
        "/exit",
        other.url,
        "mailto:a@example.com",
        "#top",
    )
    site["/list"] = links("/gone", "/500", "/bare-500", "/throws", "/blank", "/bad-api", "/loop", "/lost", "/shut")
    site["/lost"], site["/shut"] = "<h1>Page not found</h1>", "<h1>403: Access denied</h1>"
    site["/late"] = "<script>setTimeout(() => document.write('<a href=/drawn>Drawn</a>'), 50)</script>"
    site["/drawn"] = site["/login"] = site["/mapped"] = site["/routed"] = "Fine"
    site["/calendar"] = lambda request: links(f"?month={int(request.query['month']) + 1}")
    site["/file"] = Response("a,b", headers={"Content-Disposition": "attachment"})
    site["/away"], site["/exit"], site["/loop"] = redirect(other.url), redirect("/logout"), redirect("/loop")
    site["/moved"], site["/private"] = "<script>location = '/drawn'</script>", redirect("/login?next=/private")
    site["/settings/sso"] = redirect("/login")
    site["/writer"] = "Hi<script>fetch('/seen', {method: 'POST'})</script>"
    site["/spa"] = "<script>document.write(location.hash)</script>"
    site["/500"], site["/bare-500"] = Response("Oops", 500), Response("", 503)
    site["/throws"], site["/blank"] = "Hi<script>missing()</script>", "<nav>Menu</nav><main></main>"
    site["/bad-api"] = "Hi<script>fetch('/500')</script>"
    site["/robots.txt"] = Response("Sitemap: https://www.example.com/maps.xml")
    site["/maps.xml"] = Response("<sitemapindex><loc>https://www.example.com/map.xml</loc></sitemapindex>")
    site["/map.xml"] = Response("<urlset><url><loc>https://www.example.com/mapped</loc></url></urlset>")
    operations = {"/ping": {"get": {}}, "/things/{id}": {"get": {}}, "/wipe": {"post": {}}}
    operations["/find"] = {"get": {"parameters": [{"name": "q", "in": "query", "required": True}]}}
    servers = [{"url": "/{base}", "variables": {"base": {"default": "api"}}}]
    site["/openapi.json"] = "<h1>See: swagger: here</h1>"
    site["/swagger.json"] = {"openapi": "3.1.0", "servers": servers, "paths": operations}
    site["/api/ping"] = {"up": True}
    project.write("conftest.py", "def pytest_agentqa_routes(): return ['/routed', '/users/<int:id>']")
    run = project.run("--agent-qa-coverage", f"--agent-qa-url={site.url}").expect(1, failed=1)
    found = statuses(run)
    assert {url: status for url, status in found.items() if status != "reached"} == {
        "/gone": "missing",
        "/lost": "missing",
        "/shut": "denied",
        "/private": "denied",
        "/settings/sso": "denied",
    } | dict.fromkeys(["/500", "/bare-500", "/throws", "/blank", "/bad-api", "/loop"], "broken")
    assert found.keys() >= {*fine, "/drawn", "/mapped", "/routed", "/api/ping", "/login"}
    assert sum(url.startswith("/calendar") for url in found) == 5
    assert "/gone is missing for anonymous (HTTP 404); linked from /list" in run.junit[0].result[0].text
    assert "uncaught ReferenceError: missing is not defined" in run.output
    assert (site.writes, other.requests) == ([], [])
    assert not {request.path for request in site.requests} & {"/logout", "/notes/1/delete", "/api/wipe"}


@pytest.fixture
def club(site, project):
    project.configure(url=site.url, secrets=list(ENVIRONMENT))
    project.environment |= ENVIRONMENT
    return Club(site)


@pytest.mark.slow
def test_a_page_open_to_the_wrong_persona_fails(club, project):
    club.site["/minutes"] = lambda request: "Minutes" if club.who(request) == "chair" else Response("No", 404)
    club.site["/keys"] = lambda request: "Keys" if club.who(request) == "chair" else redirect("/")
    club.site["/vault"], club.site["/vault/start"] = redirect("/vault/start"), "Gold"
    ann = by_form("ann", denied=["/desk", "/minutes", "/keys", "/vault"])
    project.configure(
        personas={"ann": ann, "chair": by_form("chair", allowed=["/*"]), "anonymous": {"allowed": ["/desk"]}}
    )
    run = project.run("--agent-qa-coverage").expect(1, failed=1)
    assert [criterion["verdict"] for criterion in run.trial["criteria"]] == ["PASS", "PASS", "FAIL"]
    assert run.trial["criteria"][2]["quote"].startswith("/desk is open to ann and closed to anonymous")
    assert "/vault is open to ann, against" in run.output
    assert [statuses(run, name)[url] for name in ("ann", "chair") for url in ("/minutes", "/keys")] == [
        "denied"
    ] * 2 + ["reached"] * 2
    assert club.logins == ["ann", "chair"]


@pytest.mark.slow
def test_the_table_is_kept_when_the_page_that_verifies_a_login_is_the_broken_one(club, project):
    def for_members(status):
        return lambda request: Response("Sorry", status) if club.who(request) else redirect("/login")

    club.site["/bills"], club.site["/safe"] = for_members(500), for_members(403)
    personas = {"ann": by_form("ann", verify_url="/bills"), "chair": by_form("chair", verify_url="/safe")}
    project.configure(personas=personas)
    run = project.run("--agent-qa-coverage").expect(1, failed=1)
    assert (statuses(run, "ann")["/bills"], statuses(run, "chair")["/desk"]) == ("broken", "reached")
    assert run.trial["summary"].startswith("/bills is broken") and "/safe is closed to chair" in run.trial["summary"]

    project.configure(personas={"robot": {"headers": {"Authorization": "Bearer wrong"}, "verify_url": "/desk"}})
    assert "could not log in" in project.run("--agent-qa-coverage").expect(1, error=1).trial["summary"]


@pytest.mark.slow
def test_coverage_that_shows_too_little_is_no_pass(club, project):
    club.site["/door"] = club.log_out
    project.configure(personas={"ann": by_form("ann", allowed=["/door"], verify_url="/desk")})
    assert "was no longer logged in" in project.run("--agent-qa-coverage").expect(1, error=1).output
    project.configure(personas={"anonymous": {"denied": ["/amdin/*"]}})
    assert 'matches "/amdin/*"' in project.run("--agent-qa-coverage").expect(1, xfailed=1).output
    project.configure(personas=None, coverage_pages=1)
    assert '"coverage_pages"' in project.run("--agent-qa-coverage").expect(1, xfailed=1).output


def test_the_inventory_lists_pages_and_runs_no_other_test(site, project):
    site["/"] = links("/gone", "/logout")
    project.write("test_other.py", "def test_other(): open('ran', 'w')")
    project.configure(pytest='addopts = "-n 1 -k other"', fresh_db=True, reset="touch ran")
    before = set(project.root.iterdir())
    done = project.agentqa("inventory", "--json", site.url)
    listed = json.loads(done.stdout)
    assert listed["pages"][1:] == [{"url": "/gone", "sources": ["link"], "linked_from": ["/"]}]
    assert (done.returncode, listed["skipped"]) == (0, [{"url": "/logout", "reason": "it would log out"}])
    assert set(project.root.iterdir()) - {project.root / "__pycache__"} == before


def test_only_an_accessibility_finding_that_is_not_listed_fails(site, project):
    head = "<html lang=en><title>Shop</title><h1>Shop</h1>"
    site["/"] = f"{head}<img class=logo src='data:,'>"
    project.configure(url=site.url, coverage_accessibility="known.txt")
    run = project.run("--agent-qa-coverage").expect(1, failed=1)
    assert "/ breaks image-alt" in run.trial["summary"]
    listed = Path(re.search(r"copy (\S+) to known.txt", run.output)[1])
    assert project.write("known.txt", listed.read_text()).read_text() == "/ image-alt img.logo\n"

    site["/"] = f"{head}<img class=logo src='data:,'><img class=logo src='data:,'><input name=who>"
    summary = project.run("--agent-qa-coverage").expect(1, failed=1).trial["summary"]
    assert "/ breaks label" in summary and "image-alt" not in summary
