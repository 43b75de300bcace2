import json
import unittest
import unittest.mock

import httpx
import pytest
from helpers import greets, visit

pytestmark = pytest.mark.trial


@pytest.fixture
def verified_after(qa_http):
    yield
    greets(qa_http.request("GET", "/"))


def test_idle(qa_http):
    qa_http.request("POST", "/orders")


def test_idle_helper(qa_http):
    visit(qa_http)
    httpx.URL(json.dumps(1))


@pytest.mark.asyncio
async def test_idle_async(qa_http):
    await qa_http.aio.request("GET", "/")


def test_broken(qa_http):
    visit(qa_http)
    divmod(1, 0)


def test_check(qa_http):
    visit(qa_http)
    qa_http.check(200)


def test_assert(qa_http):
    assert "Hello" in qa_http.request("GET", "/")


def test_helper(qa_http):
    greets(qa_http.request("GET", "/"))


def test_teardown(qa_http, verified_after):
    visit(qa_http)


def test_mock(qa_http):
    visit(qa_http)
    unittest.mock.Mock().assert_not_called()


def test_raises(qa_http):
    visit(qa_http)
    with pytest.raises(ValueError):
        int("x")


@pytest.mark.asyncio
async def test_async(qa_http):
    greets(await qa_http.aio.request("GET", "/"))


class TestOld(unittest.TestCase):
    @pytest.fixture(autouse=True)
    def tools(self, qa_http):
        self.http = qa_http

    def test_method(self):
        self.assertIn("Hello", self.http.request("GET", "/"))

    def test_idle_method(self):
        visit(self.http)
