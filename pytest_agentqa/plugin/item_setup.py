"""Whether an item's trial can run before its turn, on what is set up for another item."""

from functools import cache

import pytest

from pytest_agentqa.plugin.handles import CONTEXT_FIXTURE, context_fixture_of
from pytest_agentqa.plugin.pytest_compat import fixture_visible_to, fixtures_used_by
from pytest_agentqa.plugin.runtime import CASE, RUNS_ALONE, is_dataset_entry, runtime_of

_SHARES = pytest.StashKey[list[object] | None]()
_MARKS_READ_AT_SETUP = {"skip", "skipif", "xfail", "django_db"}
_KNOWN_PLUGINS = {"_pytest", "pytest_agentqa", "pytest_django", "pytest_playwright"}
"""Their autouse fixtures leave the app alone."""


def shared_setup(item: pytest.Item) -> list[object] | None:
    """What an item must have in common with those that run beside it. None: it runs alone."""
    if _SHARES not in item.stash:
        item.stash[_SHARES] = None if RUNS_ALONE in item.stash else setup_to_borrow(item)
    return item.stash[_SHARES]


def setup_to_borrow(item: pytest.Item) -> list[object] | None:
    """The same, for trials that take turns, which may be those that nothing can run beside."""
    return None if _must_run_alone(item) else _shared_fixtures(item)


def _shared_fixtures(item: pytest.Item) -> list[object] | None:
    """None if it needs one that is made for it alone, as a class's is outside any class."""
    assert isinstance(item, pytest.Function)
    fixtures = fixtures_used_by(item)
    # pytest-django empties the database after each test that has its server.
    if "live_server" in item.fixturenames or set(item.fixturenames) - {"request", *fixtures}:
        return None
    # It may say where the app is, though no item asks for it.
    if kind_of(item) == "trial" and (base_url := fixture_visible_to(item, "base_url")):
        fixtures["base_url"] = base_url
    if kind_of(item) == "trial" and (context := context_fixture_of(item)):
        fixtures[CONTEXT_FIXTURE] = context
    asked = {name for mark in item.iter_markers("usefixtures") for name in mark.args}
    shares: list[object] = [item.parent] if kind_of(item) == "entry" else []
    for name, fixture in fixtures.items():
        if not _is_needed(item.config, fixture.func, name in asked):
            continue
        if fixture.scope in ("function", "class"):
            return None
        shares += [fixture] if fixture.scope == "session" else [fixture, item.parent]
    return shares


def _is_needed(config: pytest.Config, fixture: object, asked: bool) -> bool:
    package = _package_of(fixture)
    return package != "pytest_agentqa" and (asked or package not in _installed_plugins(config))


@cache
def _installed_plugins(config: pytest.Config) -> set[str]:
    """Their autouse fixtures, such as pytest-django's, and what those use, are on every item, needed or not."""
    plugins = config.pluginmanager.list_plugin_distinfo()
    return {"_pytest"} | {getattr(plugin, "__name__", "").partition(".")[0] for plugin, _ in plugins}


def has_plugins_fixture(item: pytest.Item) -> bool:
    """One that an installed plugin makes for each item, and that may do anything."""
    own = [fixture for fixture in fixtures_used_by(item).values() if fixture.scope in ("function", "class")]
    return any(_package_of(fixture.func) not in _KNOWN_PLUGINS for fixture in own)


def has_trial_hooks(item: pytest.Item) -> bool:
    """Code that is not ours prepares or verifies its trial."""
    hooks = (item.ihook.pytest_agentqa_before_trial, item.ihook.pytest_agentqa_after_trial)
    return any(not hook.plugin_name.startswith("agentqa.") for caller in hooks for hook in caller.get_hookimpls())


def has_phase_hooks(item: pytest.Item) -> bool:
    """The project's own code runs in its turn, and may do what a fixture would."""
    names = ("runtest_protocol", "runtest_setup", "runtest_call", "pyfunc_call", "runtest_teardown")
    hooks = (hook for name in names for hook in getattr(item.ihook, f"pytest_{name}").get_hookimpls())
    return any(_package_of(hook.function) not in {"pytest_agentqa", *_installed_plugins(item.config)} for hook in hooks)


def _package_of(function: object) -> str:
    return str(getattr(function, "__module__", "")).partition(".")[0]


def kind_of(item: pytest.Item) -> str:
    return "entry" if is_dataset_entry(item.stash[CASE]) else "trial"


def personas_of(item: pytest.Item) -> set[str]:
    scenario = item.stash[CASE].scenario
    return set(filter(None, [scenario.login_persona, *scenario.personas]))


def _must_run_alone(item: pytest.Item) -> bool:
    """It is parametrised, resets the database, reads the shared inbox, or needs its own setup before it can begin."""
    parameters = item.callspec.params if hasattr(item, "callspec") else ()
    if any(not name.startswith("agentqa_") for name in parameters):
        return True
    if any(mark.name in _MARKS_READ_AT_SETUP for mark in item.iter_markers()):
        return True
    if kind_of(item) == "entry":
        return False
    scenario, settings = item.stash[CASE].scenario, runtime_of(item.config).settings
    personas = map(settings.personas.get, personas_of(item))
    reads_mail = "inbox" in scenario.model_dump_json(exclude_defaults=True).casefold()
    logs_in_by_fixture = any(persona and persona.fixture for persona in personas)
    return settings.fresh_db or reads_mail or logs_in_by_fixture
