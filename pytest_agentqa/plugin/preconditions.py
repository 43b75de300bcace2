"""Which trials have preconditions that other trials would disturb."""

from collections.abc import Container

import pytest

from pytest_agentqa.core.case import Case
from pytest_agentqa.features.signing.document import needs_signing, speaks_of_signing
from pytest_agentqa.plugin.runtime import CASE, runtime_of

_DECIDED_AT_SETUP = {"skip", "skipif", "xfail", "django_db"}


def is_dataset_entry(case: Case) -> bool:
    """Entries come in thousands and need no app, so nothing is prepared for them."""
    return "entry" in case.data


def has_setup_of_its_own(item: pytest.Function, ignored: Container[str] = ()) -> bool:
    """A mark that is read at its setup, or a fixture that is made for it alone, as a class's is outside any class."""
    defined = item._fixtureinfo.name2fixturedefs
    return any(each.name in _DECIDED_AT_SETUP for each in item.iter_markers()) or any(
        name not in defined or defined[name][-1].scope in ("function", "class")
        for name in item.fixturenames
        if name != "request" and name not in ignored
    )


def must_run_alone(item: pytest.Item) -> bool:
    """It resets the database, reads the shared inbox, or needs its fixtures before it can log in."""
    case, settings = item.stash[CASE], runtime_of(item.config).settings
    if is_dataset_entry(case):
        return False
    named = (settings.personas.get(name or "") for name in (case.scenario.login_persona, *case.scenario.personas))
    words = case.scenario.model_dump_json(exclude_defaults=True).casefold()
    mails = "inbox" in words or needs_signing(case.scenario) or speaks_of_signing(case.scenario)
    return settings.fresh_db or mails or any(each and each.fixture for each in named)
