from pathlib import Path

import pytest


@pytest.fixture
def seeded():
    with Path("log").open("a") as log:
        print("seed", file=log)


@pytest.mark.trial
@pytest.mark.parametrize("number", [1, 2, pytest.param(3, marks=pytest.mark.skip)])
def test_it(seeded, qa_http, number):
    qa_http.request("GET", "/")
    qa_http.check(200)
