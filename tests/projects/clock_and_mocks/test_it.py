import os

import pytest


@pytest.mark.trial(clock="2031-01-31T22:00:00Z", context={"timezone_id": "Asia/Tokyo"})
def test_today_follows_the_clock(qa_browser, qa_tools):
    qa_browser.open("/offer")
    qa_browser.check(text="It is 2031-02-01 07 h")
    qa_browser.check(text="It is {{today}}")
    assert "Found late" in qa_browser.click('button "Search"'), "a short timer is still waited for"
    qa_browser.check(text="Open")
    qa_tools("clock").advance(days=45)
    qa_browser.check(text="Expired")
    qa_browser.reload()
    qa_browser.check(text="It is 2031-03-18")
    qa_browser.check(text="It is {{today}}")


@pytest.mark.trial(mocks=[{"request": "/api/p*", "fail": True, "times": 1}])
def test_offline_once(qa_browser):
    qa_browser.open()
    qa_browser.click('button "Pay"')
    qa_browser.check(text="You are offline")
    qa_browser.click('button "Pay"')
    qa_browser.check(text="Paid")


@pytest.mark.trial(mocks=[{"request": f"{os.environ['OTHER']}/places", "json": {"name": "Inn {{unique}}"}}])
def test_a_third_party(qa_browser):
    qa_browser.open()
    qa_browser.click('button "Map"')
    qa_browser.check(text="Inn {{unique}}")


@pytest.mark.trial(mocks=[{"request": "/nothing", "optional": True}])
def test_guards_still_hold(qa_browser):
    qa_browser.open()
    qa_browser.check(text="Till")
    with pytest.raises(Exception, match="allowed_origins"):
        qa_browser.click('link "Away"')


@pytest.mark.trial(mocks=[{"request": "POST /api/payment", "status": 500}])
def test_a_mock_that_is_never_used(qa_browser):
    qa_browser.open()
    qa_browser.check(text="Till")
