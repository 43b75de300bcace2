import pytest

FAR_EAST = {"locale": "de-DE", "timezone_id": "Pacific/Kiritimati", "viewport": {"width": 700, "height": 500}}
FAR_WEST = {"timezone_id": "Etc/GMT+12"}


@pytest.mark.trial
def test_usual(qa_browser):
    qa_browser.open()
    qa_browser.check(text="en-US in UTC, 1280 wide, dark true on {{today}}")


@pytest.mark.trial(context=FAR_EAST, device="Pixel 7")
def test_its_own_options_beat_its_device(qa_browser, qa_http):
    qa_browser.open()
    qa_browser.check(text="de-DE in Pacific/Kiritimati")
    qa_browser.check(text="on {{today}}")
    qa_http.request("GET", "/api")
    qa_http.check(json={"language": "de-DE"})


@pytest.mark.trial(context=FAR_WEST, login_persona="ada")
def test_login(qa_browser):
    qa_browser.open()
    qa_browser.check(text="on {{today}}")
    qa_browser.open("/me")
    qa_browser.check(text="Hello Ada")


@pytest.mark.trial(context={"ignore_https_errors": False})
def test_untrusted_page(qa_browser):
    qa_browser.open()


@pytest.mark.trial(context={"ignore_https_errors": False})
def test_untrusted_request(qa_http):
    qa_http.request("GET", "/api")


@pytest.mark.trial(context={"permissions": ["telepathy"]})
def test_unknown_permission(qa_browser):
    qa_browser.open()
