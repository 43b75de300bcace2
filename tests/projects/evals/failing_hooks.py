"""A conftest.py that fails the entries named 20 to 28, each in another way."""

import pytest


def pytest_runtest_setup(item):
    assert item.name != "20"


def pytest_runtest_call(item):
    assert item.name != "21"


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item):
    assert item.name != "22"


def pytest_pyfunc_call(pyfuncitem):
    assert pyfuncitem.name != "23"


def pytest_agentqa_before_trial(item):
    if item.name == "24":
        item.add_marker(pytest.mark.xfail(strict=True))


def pytest_agentqa_after_trial(item):
    assert item.name != "25"


def pytest_collection_modifyitems(items):
    items[26].obj = lambda: pytest.fail("no")
    items[27].runtest = lambda: pytest.fail("no")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if (item.name, call.when) == ("28", "call"):
        report.outcome, report.longrepr = "failed", "no"
    return report
