"""A marked test that makes no check and runs no assert has proven nothing, however many steps it took."""

import dis
import inspect
import os
import sys
import sysconfig
from collections.abc import Generator, Sequence
from functools import lru_cache
from pathlib import Path
from types import CodeType, FrameType

import pytest

import pytest_agentqa
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.pytest_compat import fixtures_used_by
from pytest_agentqa.plugin.runtime import CASE, TRIAL, VERIFIED_LATER

_UNCHECKED = (
    "The test took steps, but made no check and ran no assert, so it would pass whatever the app did. "
    "Add one, such as qa_http.check(200)."
)
_ASSERTING_CALLS = ("raises", "warns", "deprecated_call", "raise_for_status", "RaisesGroup.__init__")
_STANDARD_LIBRARY = (sysconfig.get_path("stdlib"), "<")
"""And frozen or generated code, such as a dataclass's methods."""
_OURS = f"{Path(pytest_agentqa.__file__).parent}{os.sep}"
_ASSERTED = pytest.StashKey[bool]()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    """Python reports no assert that holds, so the functions that the test calls are watched until one has an assert."""
    __tracebackhide__ = True
    case = item.stash.get(CASE, None)
    # Under a profiler we can't watch, and must not fail a test for that.
    if not case or case.criteria or case.script is not None or sys.getprofile():
        return (yield)
    receipts = item.stash[TRIAL].ledger.receipts
    item.stash[_ASSERTED] = False

    def watch(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and (_has_check(receipts[-1:]) or _is_assertion(frame)):
            item.stash[_ASSERTED] = True
            sys.setprofile(None)

    sys.setprofile(watch)
    try:
        return (yield)
    finally:
        if sys.getprofile() is watch:
            sys.setprofile(None)


def pytest_agentqa_after_trial(item: pytest.Item, trial: Trial) -> None:
    if item.stash.get(_ASSERTED, True) or _has_check(trial.ledger.receipts) or _is_verified_later(item):
        return
    # With no receipt, or after a failure, the trial has a better reason to give.
    if trial.ledger.receipts and not trial.inputs.failure:
        trial.inputs.record_run_error(_UNCHECKED)


def _has_check(receipts: Sequence[Receipt]) -> bool:
    return any(receipt.check for receipt in receipts)


def _is_assertion(frame: FrameType) -> bool:
    """A library's asserts about its own state don't count: only the project's code, and what that calls directly."""
    code = frame.f_code
    if _is_the_projects(code):
        return _can_fail(code)
    if not (frame.f_back and _is_the_projects(frame.f_back.f_code)):
        return False
    # Playwright's expect() returns a LocatorAssertions, or the like.
    if "assert" in code.co_qualname.lower() or code.co_qualname.endswith(_ASSERTING_CALLS):
        return True
    return _is_installed(code) and not code.co_filename.startswith(_OURS) and _has_assert(code)


def _is_the_projects(code: CodeType) -> bool:
    return not (code.co_filename.startswith((*_STANDARD_LIBRARY, _OURS)) or _is_installed(code))


def _is_installed(code: CodeType) -> bool:
    return "site-packages" in code.co_filename or "dist-packages" in code.co_filename


@lru_cache(maxsize=4096)
def _has_assert(code: CodeType) -> bool:
    """Rewritten by pytest or not."""
    steps = dis.get_instructions(code)
    return any(step.opname == "LOAD_ASSERTION_ERROR" or "AssertionError" in step.argrepr for step in steps)


@lru_cache(maxsize=4096)
def _can_fail(code: CodeType) -> bool:
    """By an assert, a `raise`, or pytest.fail()."""
    raises = (step.opname == "RAISE_VARARGS" and step.arg for step in dis.get_instructions(code))
    return "fail" in code.co_names or any(raises)


def _is_verified_later(item: pytest.Item) -> bool:
    """By a feature, by a verifier that is not ours, or in the teardown of one of the project's fixtures."""
    if VERIFIED_LATER in item.stash:
        return True
    verifiers = item.ihook.pytest_agentqa_after_trial.get_hookimpls()
    if any(not verifier.plugin_name.startswith("agentqa.") for verifier in verifiers):
        return True
    fixtures = (inspect.unwrap(definition.func) for definition in fixtures_used_by(item).values())
    with_teardown = [
        fixture for fixture in fixtures if inspect.isgeneratorfunction(fixture) or inspect.isasyncgenfunction(fixture)
    ]
    helpers = [fixture.__globals__.get(name) for fixture in with_teardown for name in fixture.__code__.co_names]
    codes = (function.__code__ for function in (*with_teardown, *helpers) if inspect.isfunction(function))
    return any(_is_the_projects(code) and _can_fail(code) for code in codes)
