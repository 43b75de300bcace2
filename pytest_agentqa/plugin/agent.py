"""What a run does for `agent` mode before its first request."""

import shutil

import pytest

from pytest_agentqa.plugin.runtime import runtime_of


def pytest_configure(config: pytest.Config) -> None:
    runtime = runtime_of(config)
    if not (runtime.worker or config.option.collectonly) and runtime.out.exists():
        from pytest_agentqa.llm.agent.mailbox import Mailbox

        # A reused folder may hold an earlier run's requests.
        shutil.rmtree(Mailbox(runtime.out).folder, ignore_errors=True)


def pytest_report_header(config: pytest.Config) -> str | None:
    settings = runtime_of(config).settings
    if settings.mode != "replay" and "agent" in (settings.model, settings.evaluator_model):
        return "agentqa: model requests wait for your coding agent. Leave this running, and have it run `agentqa next`."
    return None
