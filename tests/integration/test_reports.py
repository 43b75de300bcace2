"""Every report of a run tells the same outcomes, keeps other people's text as text, and fits its reader."""

import html
import json
import re
from pathlib import Path

import jsonschema
import junitparser
import pytest
from markdown_it import MarkdownIt
from PIL import Image
from support.model import act, fly, judge, submit
from support.notes_app import ADD, LISTED, TRIAL

from pytest_agentqa.cli.schemas import SCHEMAS
from pytest_agentqa.core.text import printable

HOSTILE = "</script><img src=x onerror=alert(1)> ]]> \x1b[31m\x00 ``` | [a](//b) $title"
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def data_of(page):
    return json.loads(re.search(r'<script type="application/json" id="data">(.*?)</script>', page)[1])


def test_every_report_agrees_and_hostile_text_stays_text(project, app, model):
    def scenario(name, **keys):
        return f"[[scenario]]\nname = {json.dumps(name)}\n" + "".join(
            f"{key} = {json.dumps(value)}\n" for key, value in keys.items()
        )

    project.write(
        "trial.toml",
        TRIAL
        + scenario("<img src=x> fails", criteria=[HOSTILE])
        + scenario("vague", criteria=["It is nice"])
        + scenario("blocked", criteria=["Any"], tools=["nothing"])
        + scenario("later", pending=True),
    )
    app.notes.append(HOSTILE)
    model.will(fly(*ADD, LISTED), act("check('listitem', text='Omega')"), submit(), fly("check('heading')"))
    model.evaluator = [judge(), judge(reason=HOSTILE), judge(answer="insufficient", reason=HOSTILE)]
    rows = project.root / "rows.html"
    plugins = ["-p", "metadata", "-p", "html", "-p", "html_fixtures"]
    run = project.run(*plugins, f"--html={rows}", "--self-contained-html", model=model)
    run.expect(1, passed=1, failed=1, xfailed=1, error=1, skipped=1)

    verdicts = {trial["id"]: trial["verdict"] for trial in run.report["trials"]}
    assert list(verdicts.values()) == ["PASS", "FAIL", "NOT_VERIFIED", "NOT_VERIFIED", "PENDING"]
    jsonschema.validate(run.report, SCHEMAS["report"]())
    files = {path.name: path.read_text() for path in [*run.folder.glob("*.*"), rows]}
    assert not any(re.search("[\x00\x1b]", text) for text in [run.output, *files.values()])
    assert "<img src=x" not in files["report.html"]

    (suite,) = junitparser.JUnitXml.fromfile(str(run.folder / "junit.xml"))
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (5, 1, 1, 2)
    assert [case.result[0].message.partition(":")[0] if case.result else "PASS" for case in suite] == [
        *verdicts.values()
    ]
    assert any(printable(HOSTILE) in problem.text for case in suite for problem in case.result)
    assert {trial["id"]: trial["verdict"] for trial in data_of(files["report.html"])["trials"]} == verdicts

    tests = json.loads(html.unescape(re.search(r'data-jsonblob="(.*?)"', files["rows.html"], re.DOTALL)[1]))["tests"]
    rendered = {name: GITHUB.render(files[name]) for name in ("report.md", "ticket-comment.md", "handoff.md")}
    assert not any(re.search("<(img|a|/script)", page) for page in rendered.values())
    for item, verdict in verdicts.items():
        assert f"{verdict:12} {item}" in run.output
        assert re.search(rf"{verdict}[^<]*</td>\n<td>{re.escape(html.escape(item))}<", rendered["report.md"])
        assert re.search(
            rf"{verdict}[^<]*</strong> {html.escape(item.partition('::')[2])}", rendered["ticket-comment.md"]
        )
        assert (html.escape(item) in rendered["handoff.md"]) == (verdict not in ("PASS", "PENDING"))
        (row,) = tests[item]
        evidence = "".join([*row["resultsTableRow"], *(extra["content"] for extra in row["extras"])])
        assert f'<td class="col-verdict">{verdict}</td>' in evidence and "<img src=x" not in evidence
    failed = tests["trial.toml::<img src=x> fails"][0]["extras"][0]["content"]
    assert "Omega" in failed and '<img src="data:image/jpeg' in failed
    assert "--agent-qa-reproduce=" in files["handoff.md"]


def test_a_failure_opens_with_expected_and_found_and_a_stopped_run_says_so(project, site):
    links = "".join(f"<a href=/{at}>Department of things {chr(97 + at % 26) * 5}</a> " for at in range(80))
    total = "<table style='margin-top: 3000px'><tr><th>Total paid<td>$82.00</table>"
    site["/"] = f"<nav>{links}</nav><h1>Your order</h1><input aria-label=Code value=WINTER>{total}"
    site["/order"] = {"paid": True, "total": 82}
    project.configure(url=site.url, wait=0.1)
    project.write("test_it.py", (Path(__file__).parents[1] / "projects/failures/test_it.py").read_text())
    run = project.run()
    *ended, stopped = run.report["trials"]
    assert [trial["summary"].partition("\n")[0] for trial in ended[1:]] == [
        "The page: expected $77.00, found $82.00",
        "Total paid: expected $77.00, found $82.00",
        'The page: expected the heading "Thank you", found the heading "Your order"',
        'The "Code" field: expected "SUMMER", found "WINTER"',
        "The page: expected exactly 2 rows, found 1",
        'The page: expected no "Total paid", found "Total paid | $82.00"',
        '"total": expected 77, found 82',
    ]
    for trial in ended[1:3]:
        with Image.open(run.folder / trial["folder"] / trial["artifacts"][-1]["path"]) as picture:
            colours = picture.getcolors(picture.width * picture.height)
        assert sum(count for count, (red, green, _) in colours if red > 170 and green < 90) > 300

    assert (stopped["stopped"], run.report["not_started"]) == (True, ["test_it.py::test_never_begins"])
    title = "The run stopped: 7 failed, 1 passed, 1 stopped, 1 not started"
    files = ["report.html", "report.md", "ticket-comment.md", "handoff.md"]
    for text in [run.output, *((run.folder / name).read_text() for name in files)]:
        assert title in text and "test_never_begins" in text
        assert "Total paid: expected $77.00, found $82.00" in text.replace("\\", "")


@pytest.mark.parametrize("workers", [[], ["-p", "xdist", "-n", "1"]], ids=["alone", "xdist"])
def test_x_lists_what_did_not_start_and_a_missing_reproduction_is_named(project, workers):
    project.write("trial.toml", "".join(TRIAL.replace('"add"', f'"add{at}"') for at in range(12)))
    run = project.run("-x", "--agent-qa-reproduce=gone.json", *workers)
    began = [trial["id"] for trial in run.report["trials"]]
    assert [*began, *run.report["not_started"]] == [f"trial.toml::add{at}" for at in range(12)]
    assert workers or len(began) == 1
    assert "gone.json. If the trial failed in CI, download" in run.report["trials"][0]["summary"]
