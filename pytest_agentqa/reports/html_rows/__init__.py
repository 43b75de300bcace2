"""A trial's evidence, as markup for its row in pytest-html's report."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_agentqa.core.result import Result
from pytest_agentqa.reports.page.payload import Pictures, trial_of
from pytest_agentqa.reports.runs import receipts_of

if TYPE_CHECKING:
    import jinja2

STYLE = Path(__file__).with_name("row.css")


def evidence_html(result: Result, run_folder: Path, pictures: Pictures) -> str:
    pictures.embed(result)
    return _template().render(trial=trial_of(result, receipts_of(result, run_folder)), pictures=pictures.embedded)


@cache
def _template() -> "jinja2.Template":
    import jinja2

    text = Path(__file__).with_name("row.html.j2").read_text(encoding="utf-8")
    return jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined).from_string(text)
