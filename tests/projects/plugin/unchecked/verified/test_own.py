import pytest


@pytest.mark.trial
def test_own(qa_http):
    qa_http.request("GET", "/")
