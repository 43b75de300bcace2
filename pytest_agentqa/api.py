"""The names that tests and conftest.py files import from pytest_agentqa."""

from typing import Any

from pytest_agentqa.checks.expectation import check_output
from pytest_agentqa.core.case import Case, Criterion, Scenario
from pytest_agentqa.core.errors import Blocked, HarnessError, Missing, StepFailed, ToolError, UsageError
from pytest_agentqa.core.extensions import Evaluator, EvaluatorContext, Report, Source
from pytest_agentqa.core.receipt import Check, Observation, Receipt, Step
from pytest_agentqa.core.result import Evidence, Judgment, Result, Run
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.toolset import Toolset, step
from pytest_agentqa.evals.scorers import built_in, built_in_names
from pytest_agentqa.evals.scorers.rubric import create_agent_evaluator, create_llm_evaluator
from pytest_agentqa.evals.types import Evaluable, Evaluation, NamedData, Runnable
from pytest_agentqa.evals.wrapping import wrap
from pytest_agentqa.features.signing.document import Signing

__all__ = [
    "Blocked",
    "Case",
    "Check",
    "Criterion",
    "Evaluable",
    "Evaluation",
    "Evaluator",
    "EvaluatorContext",
    "Evidence",
    "HarnessError",
    "Judgment",
    "Missing",
    "NamedData",
    "Observation",
    "Receipt",
    "Report",
    "Result",
    "Run",
    "Runnable",
    "Scenario",
    "Settings",
    "Signing",
    "Source",
    "Step",
    "StepFailed",
    "ToolError",
    "Toolset",
    "UsageError",
    "check_output",
    "create_agent_evaluator",
    "create_llm_evaluator",
    "step",
    "wrap",
]


def __getattr__(name: str) -> Any:
    """The built-in evaluators, such as ExactMatch and Factuality."""
    if name in built_in_names():
        return built_in(name)
    raise AttributeError(f"module 'pytest_agentqa' has no attribute {name!r}")
