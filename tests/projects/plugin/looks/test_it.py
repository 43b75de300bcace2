import os

import pytest


@pytest.mark.trial
def test_it(qa_browser):
    qa_browser.open()
    qa_browser.check(text=os.environ["EXPECTED_TEXT"])
