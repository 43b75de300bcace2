"""One marked test, whose result the site decides."""

import pytest


@pytest.mark.trial
def test_it(qa_http):
    qa_http.request("GET", "/total")
    qa_http.check(200, text="Right")
