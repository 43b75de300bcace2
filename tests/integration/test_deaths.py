"""An app that dies in the middle of a step makes the trial an error, not a failed criterion."""

APP = """
import http.server, os, sys

class Handler(http.server.SimpleHTTPRequestHandler):
    def do_POST(self):
        os._exit(9)

http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
TESTS = """
import pytest
pytestmark = pytest.mark.trial

def test_form(qa_browser):
    qa_browser.open("/")
    qa_browser.click("button")
    qa_browser.check(text="Saved")

def test_request(qa_http):
    qa_http.request("POST", "/")
    qa_http.check(200)
"""


def test_an_app_that_dies_in_mid_step_is_an_error(project):
    project.write("app.py", APP)
    project.write("index.html", "<form method=post><button>Save</button></form>")
    project.write("test_it.py", TESTS)
    project.configure(serve="{python} app.py {port}")
    for trial in project.run().expect(1, error=2).report["trials"]:
        assert trial["verdict"] == "NOT_VERIFIED" and "stopped answering" in trial["summary"]
