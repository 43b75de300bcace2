import asyncio

import pytest

pytestmark = pytest.mark.trial(criteria=[{"text": "Does it rise?", "evaluator": "figure"}])


def test_rises(qa_figure):
    qa_figure.show({"data": [{"y": [1, 3]}]})


def test_rises_awaited(qa_figure):
    asyncio.run(qa_figure.aio.show({"data": [{"y": [1, 3]}]}))


def test_falls(qa_figure):
    qa_figure.show({"data": [{"y": [3, 1]}]})


def test_shows_nothing(qa_figure):
    pass


def test_no_figure(qa_figure):
    qa_figure.show(b"hello")
