"""No run succeeds without the proof that it was asked for."""

import pytest
from support.plugin_projects import copy_into

WORKER = ("-p", "xdist", "-n1")


@pytest.fixture(autouse=True)
def served(project, site):
    site["/"] = "Hello"
    project.configure(url=site.url)


def test_a_marked_test_needs_a_check_or_an_assert(project):
    copy_into(project, "unchecked")
    run = project.run("-p", "asyncio").expect(1, passed=9, failed=1, error=4)
    for trial in run.report["trials"]:
        assert ("made no check" in trial["summary"]) == ("idle" in trial["id"]), trial


@pytest.mark.slow
def test_finding_no_trial(project):
    copy_into(project, "with_fixture")
    for arguments in ([], ["--lf"], ["-k", "api", *WORKER]):
        assert "found no trial" in project.run(*arguments).expect(1, passed=1).output
    project.write("trial.toml", '[[scenario]]\nname = "a"\ncriteria = ["It greets"]')
    project.run("-m", "not trial", *WORKER).expect(0, passed=1)


def test_our_flags_need_agent_qa(project, site):
    copy_into(project, "plain")
    copy_into(project, "with_fixture")
    refused = project.run("--agent-qa-jobs=2", "--agent-qa-strict", flag=False)
    assert refused.status == 4 and "Without --agent-qa no trial runs" in refused.output
    url = f"--agent-qa-url={site.url}"
    assert "no test used a qa_* fixture" in project.run(url, "-k", "unit", flag=False).expect(4, passed=1).output
    project.run(url, *WORKER, flag=False).expect(0, passed=2)
    project.configure(pytest=f'addopts = "--agent-qa-strict {url}"')
    project.run("-k", "unit", flag=False).expect(0, passed=1)
