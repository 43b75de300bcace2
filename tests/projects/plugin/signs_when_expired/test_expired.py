import pytest


@pytest.mark.trial(signing_token_state="expired")
def test_it(qa_tools, qa_browser):
    qa_tools("signing").open_signing_link()
    qa_browser.check(text="has expired")
