"""An exported recording runs under pytest-playwright alone."""

import shutil

from support.servers import Response, redirect

from pytest_agentqa.core.recording import FORMAT, Recording
from pytest_agentqa.tools.browser.export import playwright_module

LAUNCH = """import pytest
@pytest.fixture(scope="session")
def browser_type_launch_args():
    return {"executable_path": %r}
"""


def recording(name, *steps):
    return Recording(format=FORMAT, trial=f"trial.toml::{name}", digest="", criteria=(), steps=steps)


def save_and_reload(button):
    return recording(
        button,
        {"do": "open", "path": "/"},
        {"do": "click", "target": f'button "{button}"', "sends": ["POST /"]},
        {"do": "check", "text": "Saved"},
        {"do": "reload"},
        {"do": "check", "target": 'heading "Notes"'},
        {"do": "reload"},
        {"do": "check", "absent": "Saved"},
    )


def test_a_reload_sends_no_form_again_and_recorded_details_do_no_harm(project, site):
    site["/"] = """<h1>Notes</h1><form method=post><button formaction=/#form>Here</button>
        <button formaction=/save>Elsewhere</button></form>"""
    site["POST /"] = site["POST /save"] = "<h1>Saved</h1>"
    site["GET /save"] = Response(status=405)
    site["/old"], site["/gone"] = redirect("/"), Response("<h1>Gone</h1>", 404)
    details = recording(
        "details",
        {"do": "open", "path": "/old", "redirects": "/"},
        {"do": "check", "text": "Notes", "where": {"whole": True, "under": 'A "label" {0}'}},
        {"do": "open", "path": "/gone", "ends": "status 404"},
        {"do": "check", "target": "heading", "text": "Gone", "where": [{"row": "{{unique}}"}, {"struck": False}]},
    )
    project.write("test_exported.py", playwright_module([*map(save_and_reload, ["Here", "Elsewhere"]), details]))
    project.write("conftest.py", LAUNCH % (shutil.which("chromium-headless-shell") or shutil.which("chromium")))
    alone = ["-p", "no:agentqa", "-p", "playwright", f"--base-url={site.url}"]
    project.run(*alone, flag=False, cold=True).expect(0, passed=3)
    assert [write.path for write in site.writes] == ["/", "/save"]
