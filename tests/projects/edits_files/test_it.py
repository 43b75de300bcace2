"""Marked tests that change files while they run."""

import pathlib

import pytest

pytestmark = pytest.mark.trial


def edit(qa_http, *names):
    qa_http.request("GET", "/")
    qa_http.check(text="up")
    for name in names:
        pathlib.Path(name).write_text("# edited")


def test_data(qa_http):
    edit(qa_http, "shop.db", "app.log", "new.py", "made/a.js", "qa.html")


def test_source(qa_http):
    edit(qa_http, "app.py")


def test_failure(qa_http):
    edit(qa_http)
    assert 0
