"""report.json and junit.xml."""

import os
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from pytest_agentqa.core.extensions import Report
from pytest_agentqa.core.result import Result, Run
from pytest_agentqa.core.text import printable
from pytest_agentqa.reports.explaining import criteria_text, explanation, headline
from pytest_agentqa.reports.runs import receipts_of

_ELEMENTS = {"failed": "failure", "error": "error", "xfailed": "skipped", "skipped": "skipped"}


def properties(result: Result, run_folder: Path) -> list[tuple[str, str]]:
    return [
        ("agentqa.verdict", result.verdict),
        ("agentqa.mode", result.mode),
        *([("agentqa.flaky", "true")] if result.flaky else []),
        ("agentqa.cost_usd", f"{result.usage.cost_usd:.6g}"),
        ("agentqa.tokens", str(result.usage.tokens)),
        ("agentqa.sidecar", os.path.normpath(f"{run_folder}/{result.folder}/result.json")),
    ]


def report_json(run: Run, folder: Path) -> str:
    return run.model_dump_json(indent=2) + "\n"


def junit_xml(run: Run, folder: Path) -> str:
    counts = Counter(_ELEMENTS.get(result.outcome) for result in run.trials)
    totals = {
        "tests": len(run.trials) + len(run.not_started),
        "failures": counts["failure"],
        "errors": counts["error"],
        "skipped": counts["skipped"] + len(run.not_started),
    }
    root = ElementTree.Element("testsuites")
    suite = _add(root, "testsuite", name="agentqa", time=run.seconds, timestamp=run.started, **totals)
    for result in run.trials:
        file, _, name = result.id.partition("::")
        case = _add(suite, "testcase", classname=file, name=name, time=result.seconds)
        listed = _add(case, "properties")
        for key, value in properties(result, folder):
            ElementTree.SubElement(listed, "property", name=key, value=printable(value))
        if element := _ELEMENTS.get(result.outcome):
            problem = _add(case, element, message=headline(result), type=result.verdict)
            problem.text = printable(explanation(result, receipts_of(result, folder)))
        elif any(criterion.shown for criterion in result.criteria):
            _add(case, "system-out").text = printable(criteria_text(result, ()))
    for item in run.not_started:
        file, _, name = item.partition("::")
        _add(_add(suite, "testcase", classname=file, name=name), "skipped", message="The run stopped before it began.")
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"


def _add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {key: printable(str(value)) for key, value in attributes.items()})


def pytest_agentqa_reports() -> dict[str, Report]:
    return {"report.json": report_json, "junit.xml": junit_xml}
