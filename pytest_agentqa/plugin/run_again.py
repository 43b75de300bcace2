"""Runs an item once more, with fresh fixtures, between its call phase and its report: for rehearsals and retries."""

from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from typing import Literal

import pytest

from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.pytest_compat import forget_run, tear_down_own_fixtures
from pytest_agentqa.plugin.runtime import PREPARE_TRIAL, RUNS_ALONE, SUBFOLDER, TRIAL

_TEARDOWN_ERROR = pytest.StashKey[BaseException | None]()
"""Of the run that counts, once its fixtures have made way for those of a run that does not."""


def after_conftests(config: pytest.Config, plugin: object) -> None:
    """Call it once items are collected: a project's fixtures may need its own hook to have seen the report."""
    config.pluginmanager.register(plugin)


def run_again(item: pytest.Item) -> pytest.CallInfo[None]:
    """Gives the new call phase, or the setup if that failed. pytest's own teardown ends the last run."""
    _tear_down(item)
    if _TEARDOWN_ERROR in item.stash:  # This run's own fixtures are the ones that count.
        del item.stash[_TEARDOWN_ERROR]
    return _set_up_and_call(item)


def run_unreported(item: pytest.Item, name: str, prepare: Callable[[Trial], None]) -> tuple[Trial | None, str]:
    """A run that can't change the item's outcome. Gives its trial, if it got one, and what it raised.

    Its evidence goes to the folder `name`, inside the item's.
    """
    reported = item.stash[TRIAL]
    item.stash.setdefault(_TEARDOWN_ERROR, _tear_down(item))
    item.stash[SUBFOLDER], item.stash[PREPARE_TRIAL] = name, prepare
    try:
        ended = _set_up_and_call(item)
        return item.stash.get(TRIAL, None), str(ended.excinfo.value) or ended.excinfo.typename if ended.excinfo else ""
    finally:
        del item.stash[SUBFOLDER], item.stash[PREPARE_TRIAL]
        item.stash[TRIAL] = reported
        forget_run(item)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_teardown(item: pytest.Item, nextitem: object) -> Generator[None]:
    __tracebackhide__ = True
    if _TEARDOWN_ERROR not in item.stash or nextitem is item.parent:
        return (yield)
    error = item.stash[_TEARDOWN_ERROR]
    del item.stash[_TEARDOWN_ERROR]
    with suppress(Exception, BaseExceptionGroup, pytest.fail.Exception, pytest.skip.Exception):
        tear_down_own_fixtures(item)
    yield
    if error:
        raise error
    return None


def _tear_down(item: pytest.Item) -> BaseException | None:
    # With its parent as what comes next, fixtures of a wider scope stay.
    ended = _phase("teardown", partial(item.ihook.pytest_runtest_teardown, item=item, nextitem=item.parent))
    del item.stash[TRIAL]
    return ended.excinfo.value if ended.excinfo else None


def _set_up_and_call(item: pytest.Item) -> pytest.CallInfo[None]:
    forget_run(item, fixtures=True)
    item.stash[RUNS_ALONE] = True
    setup = _phase("setup", partial(item.ihook.pytest_runtest_setup, item=item))
    return setup if setup.excinfo else _phase("call", partial(item.ihook.pytest_runtest_call, item=item))


def _phase(when: Literal["setup", "call", "teardown"], hook: Callable[[], None]) -> pytest.CallInfo[None]:
    return pytest.CallInfo.from_call(hook, when, reraise=(KeyboardInterrupt, pytest.exit.Exception))
