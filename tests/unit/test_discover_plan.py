"""What `agentqa discover` makes of a description and a plan, with no browser."""

import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.result import standing_of
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import printable
from pytest_agentqa.features.discover.about import problem_with_quote, read_about, unquoted_clauses
from pytest_agentqa.features.discover.findings import three_lists
from pytest_agentqa.features.discover.plan import slug
from pytest_agentqa.features.discover.state import Finding, PlannedTrial
from pytest_agentqa.features.discover.surface import page_of
from pytest_agentqa.features.discover.trial_files import mark_pending, write_plan
from pytest_agentqa.sources.trial import TrialFiles

ABOUT = "Members borrow books. A loan lasts **21 days**, and it can be renewed twice.Staff see every loan."
TEXTS = st.lists(st.sampled_from(["'", '"', "\\", "\n", "]]", "#", "\x7f", "\ud800", "é😀", "a = 1"]) | st.text()).map(
    lambda parts: "A" + "".join(parts)
)


def cases_in(path):
    return TrialFiles().load(path, Settings(), named=True)


def planned(**keys):
    return PlannedTrial.model_construct(**{"feature": "loans", "name": "renew", "source": "expected"} | keys)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(TEXTS, TEXTS)
def test_any_text_stays_text_in_a_trial_file(tmp_path_factory, text, reason):
    (path,) = write_plan(tmp_path_factory.mktemp("trials"), [planned(criterion=text, quote=text)], [])
    mark_pending(cases_in(path)[0], reason)
    text, reason = (printable(" ".join(written.split())) for written in (text, reason))
    criterion = {"text": text, "source": "expected", "quote": text}
    assert tomllib.loads(path.read_text("utf-8")) == {
        "scenario": [{"name": "renew", "pending": reason, "criteria": [criterion]}]
    }


def test_pending_is_one_line_in_a_file_that_its_owner_has_edited(tmp_path):
    before = '\ufeff[[scenario]]\r\nname = "a"\r\ntasks = """\r\n[[scenario]]\r\nname = "b"\r\n"""\r\n[[ scenario ]] # mine\r\n'
    after = 'tasks = "Renew"\r\nname = "b"\r\n'
    path = tmp_path / "trial.toml"
    path.write_bytes((before + after).encode())
    for _ in range(2):
        mark_pending(cases_in(path)[1], "Why?")
        assert path.read_bytes().decode() == f'{before}pending = "Why?"\r\n{after}'
    path.write_text('scenario = [{ name = "b", tasks = "Renew" }]')
    with pytest.raises(UsageError, match="Add it yourself"):
        mark_pending(cases_in(path)[0], "Why?")


def test_a_source_is_shown_and_editing_it_keeps_the_recording(tmp_path):
    observed, quoted = (
        cases_in(write_plan(tmp_path, [planned(criterion="It renews", **keys)], [])[0])[0]
        for keys in ({"source": "observed"}, {"source": "quoted", "quote": "can be renewed"})
    )
    assert (observed.path.name, quoted.path.name) == ("loans.trial.toml", "loans_2.trial.toml")
    assert observed.digest == quoted.digest
    assert [standing_of(case.criteria[0]) for case in (observed, quoted)] == [" (observed, not a requirement)", ""]


@pytest.mark.parametrize(
    ("quote", "problem"),
    [("a LOAN lasts\n21 days", ""), ("21 days", "at least 3"), ("lasts 2 days", "not in"), ("can be renew", "not in")],
)
def test_a_quote_must_be_in_the_description(quote, problem):
    found = problem_with_quote(quote, ABOUT)
    assert problem in found
    assert bool(found) == bool(problem)


def test_the_clauses_that_nothing_quotes():
    assert unquoted_clauses(ABOUT, ["loan lasts 21 days"]) == ["and it can be renewed twice", "Staff see every loan"]


def test_a_description_is_a_file_or_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "README.md").write_text(ABOUT)
    (tmp_path / ".env").write_text("KEY=1")
    assert read_about(["README.md", "Fines and/or bans. " * 400]).startswith(f"{ABOUT}\n\nFines")
    refused = {"REDME.md": "no file", "docs/spec": "no file", ".env": "secrets", " ": "empty", "a " * 40_000: "limit"}
    for about, problem in (refused | {str(tmp_path): "can't be read"}).items():
        with pytest.raises(UsageError, match=problem):
            read_about([about])


def test_names_and_pages():
    assert slug("../Sign-up: Éa") == "sign_up_éa"
    assert page_of("http://app/ada/repo-qkpqdn73/issues/12/?tab=1") == "/ada/*/issues/*"
    assert page_of("http://app/#/loans") == "/#/loans"


def test_bugs_with_one_cause_are_one_entry_and_none_is_lost():
    causes = {"b": "a", "a": "", "c": "d", "d": "c", "e": "e", "f": "unknown"}
    bugs = [
        Finding(trial=name, kind="bug", title=f"Bug {name}", criterion="", source="expected", same_as=cause)
        for name, cause in causes.items()
    ]
    text = "\n".join(three_lists({}, bugs))
    assert "Suspected bugs (5)" in text
    assert "Same cause: b" in text
    assert all(f"Bug {name}" in text for name in causes)
