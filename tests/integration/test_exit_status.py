"""No run succeeds without the proof that it was asked for."""

import pytest

PLAIN = "def test_unit(): pass"
WITH_FIXTURE = "def test_api(qa_http): qa_http.request('GET', '/'); qa_http.check(200)"
WORKER = ("-p", "xdist", "-n1")


@pytest.fixture(autouse=True)
def served(project, site):
    site["/"] = "Hello"
    project.configure(url=site.url)


def test_a_marked_test_needs_a_check_or_an_assert(project):
    project.write(
        "helpers.py", "def greets(receipt): assert 'Hello' in receipt\ndef visit(http): http.request('GET', '/')"
    )
    project.write(
        "test_it.py",
        """
        import json, unittest, unittest.mock, httpx, pytest
        from helpers import greets, visit
        pytestmark = pytest.mark.trial

        @pytest.fixture
        def verified_after(qa_http):
            yield
            greets(qa_http.request("GET", "/"))

        def test_idle(qa_http): qa_http.request("POST", "/orders")
        def test_idle_helper(qa_http): visit(qa_http); httpx.URL(json.dumps(1))
        @pytest.mark.asyncio
        async def test_idle_async(qa_http): await qa_http.aio.request("GET", "/")
        def test_broken(qa_http): visit(qa_http); 1 / 0

        def test_check(qa_http): visit(qa_http); qa_http.check(200)
        def test_assert(qa_http): assert "Hello" in qa_http.request("GET", "/")
        def test_helper(qa_http): greets(qa_http.request("GET", "/"))
        def test_teardown(qa_http, verified_after): visit(qa_http)
        def test_mock(qa_http): visit(qa_http); unittest.mock.Mock().assert_not_called()
        def test_raises(qa_http):
            visit(qa_http)
            with pytest.raises(ValueError): int("x")
        @pytest.mark.asyncio
        async def test_async(qa_http): greets(await qa_http.aio.request("GET", "/"))

        class TestOld(unittest.TestCase):
            @pytest.fixture(autouse=True)
            def tools(self, qa_http): self.http = qa_http
            def test_method(self): self.assertIn("Hello", self.http.request("GET", "/"))
            def test_idle_method(self): visit(self.http)
        """,
    )
    project.write("verified/conftest.py", "def pytest_agentqa_after_trial(trial): assert trial.ledger.receipts")
    project.write(
        "verified/test_own.py", "import pytest\n@pytest.mark.trial\ndef test_own(qa_http): qa_http.request('GET', '/')"
    )
    run = project.run("-p", "asyncio").expect(1, passed=9, failed=1, error=4)
    for trial in run.report["trials"]:
        assert ("made no check" in trial["summary"]) == ("idle" in trial["id"]), trial


def test_finding_no_trial(project):
    project.write("test_it.py", WITH_FIXTURE)
    for arguments in ([], ["--lf"], ["-k", "api", *WORKER]):
        assert "found no trial" in project.run(*arguments).expect(1, passed=1).output
    project.write("trial.toml", '[[scenario]]\nname = "a"\ncriteria = ["It greets"]')
    project.run("-m", "not trial", *WORKER).expect(0, passed=1)


def test_our_flags_need_agent_qa(project, site):
    project.write("test_unit.py", PLAIN)
    project.write("test_api.py", WITH_FIXTURE)
    refused = project.run("--agent-qa-jobs=2", "--agent-qa-strict", flag=False)
    assert refused.status == 4 and "Without --agent-qa no trial runs" in refused.output
    url = f"--agent-qa-url={site.url}"
    assert "no test used a qa_* fixture" in project.run(url, "-k", "unit", flag=False).expect(4, passed=1).output
    project.run(url, *WORKER, flag=False).expect(0, passed=2)
    project.configure(pytest=f'addopts = "--agent-qa-strict {url}"')
    project.run("-k", "unit", flag=False).expect(0, passed=1)
