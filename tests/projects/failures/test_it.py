"""Each test fails in its own way, until one stops the run."""

import os
import signal

import pytest

pytestmark = pytest.mark.trial


def test_passes(qa_browser):
    qa_browser.open("/")
    qa_browser.check('heading "Your order"')


@pytest.mark.parametrize(
    "asked",
    [
        pytest.param({"text": "$77.00"}, id="far down"),
        pytest.param({"target": 'row "Total paid"', "text": "$77.00"}, id="row"),
        pytest.param({"target": 'heading "Thank you"'}, id="heading"),
        pytest.param({"target": 'textbox "Code"', "value": "SUMMER"}, id="value"),
        pytest.param({"target": "row", "count": 2}, id="count"),
        pytest.param({"absent": "Total paid"}, id="absent"),
    ],
)
def test_page(qa_browser, asked):
    qa_browser.open("/")
    qa_browser.check(**asked)


def test_answer(qa_http):
    qa_http.request("GET", "/order")
    qa_http.check(200, json={"paid": True, "total": 77})


def test_stops(qa_http):
    qa_http.request("GET", "/order")
    os.kill(os.getpid(), signal.SIGINT)
    qa_http.check(text="never", wait=True)


def test_never_begins():
    raise AssertionError
