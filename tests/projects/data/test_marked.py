import pytest


@pytest.mark.trial(device=["iPhone 13", "Desktop Chrome"])
def test_devices(qa_browser, user):
    qa_browser.open("/?name={{user.pets.0.name}}")
    qa_browser.check(text="Hello Rex")
