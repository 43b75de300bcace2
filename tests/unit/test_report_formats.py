"""Reports keep other people's text as text, and fit their readers."""

import html
import json
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support import sample_runs

from pytest_agentqa.core.receipt import Receipt, Step
from pytest_agentqa.core.text import printable
from pytest_agentqa.reports.markdown import handoff, job_summary, markup, ticket_comment
from pytest_agentqa.reports.page import payload, report_html
from pytest_agentqa.reports.scores import scores_of
from pytest_agentqa.reports.wording import title

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def data_of(page):
    return json.loads(re.search(r'<script type="application/json" id="data">(.*?)</script>', page)[1])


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


def test_a_control_that_was_found_again_is_shown_before_and_after(tmp_path):
    click = Step(name="click", args={"target": 'button "Save"'})
    receipt = Receipt(id="r3", step=click, kind="act", by="replay", relocated='button "Store"')
    trial = payload.trial_of(sample_runs.trial(tmp_path, "a::b"), [receipt])
    assert trial["changes"] == [{"about": "Step 3", "before": 'The "Save" button', "after": 'The "Store" button'}]
    assert trial["accept"] == "pytest --agent-qa --agent-qa-update"


def test_a_figures_score_is_named_by_its_question(tmp_path):
    entry = sample_runs.trial(tmp_path, "a.json::plot", score=1)
    asked = [entry.but(criteria=(entry.criteria[0].but(id="figure", text=text),)) for text in ("Is it red?", "A key?")]
    names = [scores.evaluator for scores in scores_of(sample_runs.end(tmp_path, [entry, *asked]))]
    assert names == ["Factuality", "Is it red?", "A key?"]


def test_scores_count_entries_that_got_none_and_compare_like_with_like(tmp_path):
    results = sample_runs.every_kind(tmp_path)
    wrong = results[-1]
    new = wrong.but(details={"dataset": "answers"}, criteria=(wrong.criteria[0].but(score=0.1),))
    unscored = wrong.but(criteria=(wrong.criteria[0].but(score=None, verdict="NOT_VERIFIED"),))
    (scores,) = scores_of(sample_runs.end(tmp_path, [*results, new, unscored]))
    assert (scores.count, scores.passed, scores.mean, scores.change) == pytest.approx((4, 1, 0.5, -0.3))
    assert (scores.bins[1], scores.bins[4], scores.bins[9]) == ([0, 1], [0, 1], [1, 0])
