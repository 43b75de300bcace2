import pytest

pytestmark = pytest.mark.trial


def test_form(qa_browser):
    qa_browser.open("/")
    qa_browser.click("button")
    qa_browser.check(text="Saved")


def test_request(qa_http):
    qa_http.request("POST", "/")
    qa_http.check(200)
