"""The pytest11 entry point. Every pytest run loads it, so it imports nothing heavy until it is asked to.

PYTEST_DONT_REWRITE
"""

import dataclasses
import os
import warnings

import pytest

from pytest_agentqa.plugin import unrewritten  # noqa: F401 - first, so that it serves the imports below

# isort: split
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.plugin import fixtures, flags, hookspecs, privacy


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)
    pluginmanager.register(fixtures, "agentqa.fixtures")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("agentqa", "agent-driven QA")
    group.addoption("--agent-qa", action="store_true", help="Collect and run trials.")
    for field in dataclasses.fields(Settings):
        if flag := field.metadata["flag"]:
            switch = {"action": "store_true"} if field.type is bool else {"metavar": field.name.upper()}
            if getattr(field.type, "__origin__", None) is tuple:
                switch["action"] = "append"
            if field.metadata["bare"] is not None:
                switch |= {"nargs": "?", "const": field.metadata["bare"]}
            group.addoption(
                flag, dest=f"agentqa_{field.name}", default=None, help=field.metadata["description"], **switch
            )


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """pytest picks its root before it knows our flags, and takes `--agent-qa-out /some/folder` for a path to test.

    The project's settings would then go unread, so start again with the value joined to its flag.
    """
    given = config.invocation_params
    arguments = list(map(str, given.args))
    takes_value = {field.metadata["flag"] for field in dataclasses.fields(Settings) if field.type is not bool}
    for at in reversed(range(len(arguments) - 1)):
        if arguments[at] in takes_value and os.path.exists(arguments[at + 1]):  # noqa: PTH110 - it may be no path at all
            arguments[at : at + 2] = ["=".join(arguments[at : at + 2])]
    if len(arguments) == len(given.args) or hasattr(config, "workerinput"):
        return None
    return pytest.main(arguments, list(given.plugins or ()))


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "trial(tasks=, criteria=, ...): a behavioural trial, run with --agent-qa")
    # pytest-asyncio comes with us, and this warning of its would stop a project that turns warnings into errors.
    warnings.filterwarnings("ignore", message='The configuration option "asyncio_default_fixture_loop_scope" is unset')
    config.option.agent_qa |= flags.ask_for_trials(config)
    if config.option.help:
        return
    if config.option.agent_qa:
        from pytest_agentqa.plugin.builtins import activate

        activate(config)
    else:
        flags.refuse_unused(config)
        privacy.protect_plain_run(config)


def pytest_itemcollected(item: pytest.Item) -> None:
    if "agentqa_trial" in getattr(item, "fixturenames", ()):
        privacy.privacy_of(item.config)  # A project may use the fixtures and have no settings.


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.option.agent_qa:
        for item in items:
            if item.get_closest_marker("trial"):
                item.add_marker(pytest.mark.skip(reason="a trial: run it with --agent-qa"))
