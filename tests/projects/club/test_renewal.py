"""The first test ends the session that the second would share. Run by integration/test_personas.py."""

import pytest

pytestmark = pytest.mark.trial(login_persona="ann")


def test_leaving(qa_browser):
    qa_browser.open("/")
    qa_browser.check('heading "Hello ann"')
    qa_browser.click('link "Leave"')


def test_coming_back(qa_browser):
    qa_browser.open("/")
    qa_browser.check('heading "Hello ann"')


def test_nothing():
    """Logging in is no step, so this is an error."""
