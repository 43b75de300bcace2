"""The names that tests and conftest.py files import from pytest_agentqa."""

from typing import Any

from pytest_agentqa.checks.expectation import check_output
from pytest_agentqa.checks.timeline import Timeline
from pytest_agentqa.core.case import Case, Criterion, Scenario
from pytest_agentqa.core.errors import Blocked, HarnessError, Missing, StepFailed, ToolError, UsageError
from pytest_agentqa.core.extensions import Evaluator, EvaluatorContext, Report, Source
from pytest_agentqa.core.guards import Guards
from pytest_agentqa.core.receipt import Artifact, Check, Observation, Receipt, Step, Write
from pytest_agentqa.core.result import Evidence, Judgment, Result, Run
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.toolset import Toolset, TrialContext, step
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.evals.scorers.judging import BUILT_IN
from pytest_agentqa.evals.scorers.rubric import create_agent_evaluator, create_llm_evaluator
from pytest_agentqa.evals.types import Evaluable, Evaluation, NamedData, Runnable
from pytest_agentqa.evals.wrapping import wrap
from pytest_agentqa.features.signing.document import Signing, TokenState
from pytest_agentqa.fixture_types import (
    AppSteps,
    BrowserSteps,
    FigureSteps,
    HttpSteps,
    InboxSteps,
    PilotHandle,
    ShellSteps,
    Steps,
    WebMcpSteps,
)

__all__ = [
    "AppSteps",
    "Artifact",
    "Blocked",
    "BrowserSteps",
    "Case",
    "Check",
    "Criterion",
    "Evaluable",
    "Evaluation",
    "Evaluator",
    "EvaluatorContext",
    "Evidence",
    "FigureSteps",
    "Guards",
    "HarnessError",
    "HttpSteps",
    "InboxSteps",
    "Judgment",
    "Missing",
    "NamedData",
    "Observation",
    "PilotHandle",
    "Receipt",
    "Report",
    "Result",
    "Run",
    "Runnable",
    "Scenario",
    "Settings",
    "ShellSteps",
    "Signing",
    "Source",
    "Step",
    "StepFailed",
    "Steps",
    "Timeline",
    "TokenState",
    "ToolError",
    "Toolset",
    "Trial",
    "TrialContext",
    "UsageError",
    "WebMcpSteps",
    "Write",
    "check_output",
    "create_agent_evaluator",
    "create_llm_evaluator",
    "step",
    "wrap",
]


def __getattr__(name: str) -> Any:
    """The built-in evaluators, such as ExactMatch and Factuality."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    raise AttributeError(f"module 'pytest_agentqa' has no attribute {name!r}")
