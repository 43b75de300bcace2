"""Every report of a run tells the same outcomes, keeps other people's text as text, and fits its reader."""

import html
import json
import re

import jsonschema
import junitparser
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support import sample_runs
from support.model import act, fly, judge, submit
from support.notes_app import ADD, LISTED, TRIAL

from pytest_agentqa.cli.schemas import SCHEMAS
from pytest_agentqa.core.text import printable
from pytest_agentqa.reports.markdown import handoff, job_summary, markup, ticket_comment
from pytest_agentqa.reports.page import payload, report_html
from pytest_agentqa.reports.scores import scores_of
from pytest_agentqa.reports.wording import title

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

    verdicts = {each["id"]: each["verdict"] for each in run.report["trials"]}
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
    assert any(printable(HOSTILE) in each.text for case in suite for each in case.result)
    assert {each["id"]: each["verdict"] for each in data_of(files["report.html"])["trials"]} == verdicts

    tests = json.loads(html.unescape(re.search(r'data-jsonblob="(.*?)"', files["rows.html"], re.DOTALL)[1]))["tests"]
    rendered = {name: GITHUB.render(files[name]) for name in ("report.md", "ticket-comment.md", "handoff.md")}
    assert not any(re.search("<(img|a|/script)", each) for each in rendered.values())
    for item, verdict in verdicts.items():
        assert f"{verdict:12} {item}" in run.output
        assert re.search(rf"{verdict}[^<]*</td>\n<td>{re.escape(html.escape(item))}<", rendered["report.md"])
        assert re.search(
            rf"{verdict}[^<]*</strong> {html.escape(item.partition('::')[2])}", rendered["ticket-comment.md"]
        )
        assert (html.escape(item) in rendered["handoff.md"]) == (verdict not in ("PASS", "PENDING"))
        (row,) = tests[item]
        evidence = "".join([*row["resultsTableRow"], *(each["content"] for each in row["extras"])])
        assert f'<td class="col-verdict">{verdict}</td>' in evidence and "<img src=x" not in evidence
    failed = tests["trial.toml::<img src=x> fails"][0]["extras"][0]["content"]
    assert "Omega" in failed and '<img src="data:image/jpeg' in failed
    assert "--agent-qa-reproduce=" in files["handoff.md"]


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.text("ab1 _*`[]()<>&#;|\\~-+=.!:/@$\n\0", min_size=1))
@example("123. a")
@example("__init__ a_b https://b.test www.b.test @team")
def test_markdown_shows_text_as_it_was_written(words):
    flat = html.escape(" ".join(printable(words).split()), quote=False)
    escaped = markup.text(words)
    shown = GITHUB.render(f"- {escaped}\n\n{markup.table(['x'], [[escaped]])}").replace("\u2060", "")
    assert f"<li>{flat}</li>" in shown and f"<td>{flat}</td>" in shown
    assert [token.content for token in GITHUB.parse(markup.fenced(words))] == [printable(words) + "\n"]


def test_markdown_notifies_nobody():
    assert "@team" not in markup.text("ping @team") and "me@shop.test" in markup.text("me@shop.test")


def test_a_huge_run_fits_each_reader_and_failures_come_first(tmp_path):
    long = sample_runs.trial(tmp_path, "a.md::long", "FAIL", words="é`*" * 3000, steps=50)
    down = sample_runs.trial(tmp_path, "a.md::down", "NOT_VERIFIED", outcome="error")
    fine = sample_runs.trial(tmp_path, "a.md::fine")
    passes = [fine.but(id=f"{at}.md::fine") for at in range(1000)]
    run = sample_runs.end(tmp_path, [*passes, *(long.but(id=f"{at}.md::long") for at in range(40))])
    for report, limit in [(job_summary, 1024 * 1024), (ticket_comment, 32_767), (handoff, 16_000)]:
        text = report(run, tmp_path)
        assert len(text) < limit and "long" in text[:800]
    trials = data_of(report_html(run, tmp_path))["trials"]
    assert len(trials) == 1040 and trials[0]["steps"] and trials[-1]["steps_left_out"]

    blocked = handoff(sample_runs.end(tmp_path, [down.but(id=f"a.md::{at}") for at in range(500)]), tmp_path)
    assert blocked.count("Rerun:") == 1 and "The same cause stopped" in blocked


def test_a_picture_past_the_limit_or_gone_becomes_a_link(tmp_path, monkeypatch):
    run = sample_runs.end(tmp_path, [sample_runs.trial(tmp_path, "a::b", "FAIL")])
    assert len(data_of(report_html(run, tmp_path))["pictures"]) == 1
    assert data_of(report_html(run, tmp_path / "gone"))["pictures"] == {}
    monkeypatch.setattr(payload, "MOST_PICTURE_BYTES", 10)
    assert data_of(report_html(run, tmp_path))["pictures"] == {}


@pytest.mark.parametrize(
    ("outcome", "verdict", "words", "tone"),
    [
        ("passed", "PASS", "1 trial passed", "passed"),
        ("failed", "PASS", "1 trial failed", "failed"),
        ("passed", "NOT_VERIFIED", "1 trial passed, but the run did not finish", "xfailed"),
    ],
)
def test_a_run_that_did_not_succeed_never_looks_green(tmp_path, outcome, verdict, words, tone):
    run = sample_runs.end(tmp_path, [sample_runs.trial(tmp_path, "a::b", outcome=outcome)]).but(verdict=verdict)
    assert (title(run), payload.summary_of(run)["tone"]) == (words, tone)


def test_scores_count_entries_that_got_none_and_compare_like_with_like(tmp_path):
    results = sample_runs.every_kind(tmp_path)
    wrong = results[-1]
    new = wrong.but(details={"dataset": "answers"}, criteria=(wrong.criteria[0].but(score=0.1),))
    unscored = wrong.but(criteria=(wrong.criteria[0].but(score=None, verdict="NOT_VERIFIED"),))
    (scores,) = scores_of(sample_runs.end(tmp_path, [*results, new, unscored]))
    assert (scores.count, scores.passed, scores.mean, scores.change) == pytest.approx((4, 1, 0.5, -0.3))
    assert (scores.bins[1], scores.bins[4], scores.bins[9]) == ([0, 1], [0, 1], [1, 0])
