"""Every report of a run tells the same outcomes, keeps other people's text as text, and fits its reader."""

import html
import json
import re

import jsonschema
import junitparser
from markdown_it import MarkdownIt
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
