import pytest


@pytest.mark.trial(shelves=2)
def test_roomy(qa_http):
    qa_http.request("GET", "/")
    qa_http.check(200)


@pytest.mark.trial(shelves=9)
def test_crowded(qa_http):
    qa_http.request("GET", "/")
    qa_http.check(200)
