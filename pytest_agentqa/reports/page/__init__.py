"""report.html: the run as JSON, beside the script that shows it. The viewer's pages are made in the same way.

No template engine is loaded and no trial is laid out here, which keeps the end of every run short.
"""

import base64
import hashlib
import json
from functools import cache
from html import escape
from pathlib import Path
from string import Template

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.extensions import Report
from pytest_agentqa.core.result import Run
from pytest_agentqa.reports.page.payload import Pictures, summary_of, trials_of

REPORT_SCRIPTS = ("trial.js", "findings.js", "report.js")


def report_html(run: Run, folder: Path) -> str:
    pictures = Pictures(folder)
    data: Json = {
        "run": summary_of(run, folder),
        "trials": trials_of(run, folder, pictures),
        "pictures": pictures.embedded,
    }
    return page(title_of(data["run"]), REPORT_SCRIPTS, data, _plain_list(data["trials"]))


def title_of(summary: Json) -> str:
    return f"{summary['verdict']}: {summary['title']}"


def page(title: str, scripts: tuple[str, ...], data: Json, plain: str = "") -> str:
    """`plain`: markup that is shown where scripts may not run."""
    script = "\n".join(map(_asset, ("frame.js", *scripts)))
    return Template(_asset("page.html")).substitute(
        title=escape(title),
        plain=plain,
        style=_asset("style.css"),
        script=script,
        script_hash=f"sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}",
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _plain_list(trials: list[Json]) -> str:
    line = "<li><b>{verdict}</b> {id} ({outcome}): {summary}</li>"
    keys = ("verdict", "id", "outcome", "summary")
    items = "".join(line.format_map({key: escape(trial[key]) for key in keys}) for trial in trials)
    return f"<ul>{items}</ul><p>The evidence is shown where this page's script may run.</p>"


@cache
def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def pytest_agentqa_reports() -> dict[str, Report]:
    return {"report.html": report_html}
