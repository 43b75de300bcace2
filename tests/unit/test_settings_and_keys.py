"""Settings and their precedence, and the scenario keys that features add."""

from pathlib import Path

import pytest

from pytest_agentqa.core.case import Case, Scenario, added_scenario_keys
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.features.coverage.settings import CoverageSettings
from pytest_agentqa.plugin.builtins import scenario_key_models, settings_tables
from pytest_agentqa.plugin.configuration import read_environment, read_settings
from pytest_agentqa.sources.ticket.cases import cases_of


def settings_in(folder, **flags):
    return read_settings(folder, read_environment(folder), flags, settings_tables())


def test_precedence(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text('[tool.agentqa]\nmodel = "file"\nsecrets = "ONE"')
    assert (settings_in(tmp_path).model, settings_in(tmp_path).secrets) == ("file", ("ONE",))
    (tmp_path / ".env").write_bytes(b"\xef\xbb\xbfAGENTQA_MODEL=dotenv\r\nexport AGENTQA_SECRETS='A, B'\r\n")
    assert (settings_in(tmp_path).model, settings_in(tmp_path).secrets) == ("dotenv", ("A", "B"))
    monkeypatch.setenv("AGENTQA_MODEL", "environment")
    assert settings_in(tmp_path).model == "environment"
    assert settings_in(tmp_path, model="flag").model == "flag"


@pytest.mark.parametrize(
    ("line", "flags", "message"),
    [
        ("secret = 'x'", {}, 'pyproject.toml: [tool.agentqa]: unknown key "secret". Did you mean "secrets"?'),
        ("url = 'localhost:8000'", {}, '"url" needs a whole address'),
        ("confidence = 80", {}, "less than or equal to 1"),
        ("", {"mode": "repaly"}, "--agent-qa-mode: \"mode\": Input should be 'auto', 'replay' or 'live'"),
    ],
)
def test_a_bad_setting_says_where_it_is(tmp_path, line, flags, message):
    (tmp_path / "pyproject.toml").write_text(f"[tool.agentqa]\n{line}")
    with pytest.raises(UsageError) as caught:
        settings_in(tmp_path, **flags)
    assert message in str(caught.value)


def test_a_features_setting_is_read_like_any_other(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTQA_COVERAGE_SKIP", "/a, /b")
    settings = settings_in(tmp_path, coverage=True).get(CoverageSettings)
    assert (settings.coverage, settings.coverage_skip, settings.coverage_tabs) == (True, ("/a", "/b"), 4)


def case_with(**keys):
    with added_scenario_keys(scenario_key_models()):
        return Case.of(Scenario.read({"name": "a", "tasks": "Sign", **keys}, "here"), Path())


def test_a_features_keys_have_the_digest_that_older_recordings_have():
    assert case_with(mode="Deep", signing_validator_reject=False).digest == case_with().digest == "9e98b836af81e245"
    assert case_with(mode="Journey", signing_token_state="expired").digest == "90696c4ae7550c22"


def test_a_features_own_rule_for_its_keys_holds():
    with pytest.raises(UsageError, match='here: signing_validator_reject cannot go with the state "expired"'):
        case_with(signing_validator_reject=True, signing_token_state="expired")


@pytest.mark.parametrize("form", ["{}", "**{}**", "### {}"])
@pytest.mark.parametrize(
    "leads", [("A guest must be able to:", "A guest must not be able to:"), ("Guests can:", "Guests can’t:")]
)
def test_the_line_that_leads_in_to_a_list_is_part_of_what_is_asked(tmp_path, form, leads):
    digests = set()
    for lead in leads:
        (tmp_path / "T.md").write_text(f"## Acceptance criteria\n\n{form.format(lead)}\n\n- Add a note\n")
        (case,) = cases_of(tmp_path / "T.md", Settings(), named=True)
        assert case.scenario.tasks == (f"{lead} Add a note",)
        digests.add(case.digest)
    assert len(digests) == 2
