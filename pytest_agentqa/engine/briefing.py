"""The pilot's instructions, from the files in prompts/."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_agentqa.core.placeholders import today_of
from pytest_agentqa.core.toolset import Toolset
from pytest_agentqa.engine.context import TrialResources
from pytest_agentqa.engine.redaction import secrets_of

if TYPE_CHECKING:
    import jinja2

_PROMPTS = Path(__file__).with_name("prompts")


@cache
def _templates() -> "jinja2.Environment":
    import jinja2  # A replay never needs it.

    loader = jinja2.FileSystemLoader(_PROMPTS)
    return jinja2.Environment(loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True)


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values).strip()


def rules() -> str:
    return (_PROMPTS / "pilot.md").read_text(encoding="utf-8")


def further_rules(toolsets: Iterable[Toolset]) -> str:
    """What a plain trial can do without."""
    own = (_PROMPTS / "pilot_more.md").read_text(encoding="utf-8")
    return "".join([own, *(toolset.further_guide for toolset in toolsets)]).strip()


def briefing(bench: TrialResources) -> str:
    case = bench.case
    criteria = {criterion.text for criterion in case.criteria}
    return render(
        "briefing.md.j2",
        case=case,
        scenario=case.scenario,
        deep=case.scenario.is_deep,
        tasks=[task for task in case.scenario.tasks if task not in criteria],
        today=today_of(bench.variables),
        remarks=bench.remarks,
        unique=bench.variables["unique"],
        secrets=["{{" + name + "}}" for name in secrets_of(bench.settings, bench.environment)],
    )
