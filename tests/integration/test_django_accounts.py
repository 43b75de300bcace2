"""Personas, coverage and the inbox against Django's admin. A real model flew the recordings."""

import re
import shutil
from pathlib import Path

import pytest

PROJECTS = Path(__file__).parents[1] / "projects"
GRANTS = {
    "admin": {f"{verb}_{model}" for verb in ("view", "add", "change", "delete") for model in ("user", "group")},
    "clerk": {"view_group"},
    "anonymous": set(),
}


@pytest.fixture
def accounts(project):
    for name in ("django_admin", "django_accounts"):
        shutil.copytree(PROJECTS / name, project.root / name)
    project.root /= "django_accounts"
    project.environment["ADMIN_PASSWORD"] = "not-the-one-that-was-flown"
    return project


def django_allows(persona, url):
    path = url.partition("?")[0]
    if found := re.fullmatch(r"/admin/auth/(user|group)/(?:\d+/)?(\w*)/?", path):
        verb = {"add": "add", "delete": "delete", "password": "change"}.get(found[2], "view")
        return f"{verb}_{found[1]}" in GRANTS[persona]
    return persona != "anonymous" or path in ("/admin/login/", "/admin/password_reset/")


@pytest.mark.slow
def test_coverage_matches_djangos_own_permissions(accounts):
    settings = {"AGENTQA_COVERAGE_SAMPLES": "1", "AGENTQA_COVERAGE_SKIP": "*?*"}
    run = accounts.run("--agent-qa-coverage", "-k", "coverage", env=settings).expect(0, passed=1)
    pages = run.trial["details"]["coverage"]["pages"]
    found = {(page["url"], persona): visit["status"] for page in pages for persona, visit in page["visits"].items()}
    assert found == {(url, persona): "reached" if django_allows(persona, url) else "denied" for url, persona in found}
    assert {page["url"] for page in pages} >= {"/admin/auth/user/1/password/", "/admin/auth/group/1/delete/"}


@pytest.mark.slow
def test_a_password_reset_and_a_hand_over_replay(accounts):
    reset, hand_over = accounts.run().expect(0, passed=2).report["trials"]
    assert {(each["mode"], each["usage"]["model_calls"]) for each in (reset, hand_over)} == {("replay", 0)}
    assert [each["actions"] for each in hand_over["details"]["journey"]] == [3, 1]
