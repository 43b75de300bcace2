"""What the keys of large suites take, and what they say of a mistake."""

import tomllib
from pathlib import Path

import jsonschema
import pytest

from pytest_agentqa.cli.schemas import SCHEMAS
from pytest_agentqa.core.case import Case, Scenario, added_scenario_keys
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.features.data.values import misspelling
from pytest_agentqa.plugin.builtins import scenario_key_models


def read(keys):
    with added_scenario_keys(scenario_key_models()):
        return Scenario.read({"name": "a", "tasks": ["x"]} | tomllib.loads(keys), "a")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ('context.timezone = "UTC"', 'Did you mean "timezone_id"?'),
        ('context.timezone_id = "Europe/Berlim"', 'there is no time zone "Europe/Berlim"'),
        ('context.locale = "de_DE"', "such as de-DE"),
        ("context.viewport = { width = 5, hight = 5 }", 'Did you mean "height"?'),
        ("examples = []", "at least 1"),
        ("examples = [{ a = 1 }, { b = 1 }]", "row 2 must have the keys of the first: a"),
        ("examples = [{ a = 1 }, { a = 1 }]", "row 2 repeats row 1"),
        ('examples = [{ url = "/" }]', "a name must be one word, and none of"),
        ("examples = [{ a = [1] }]", "write text, a number"),
        ('setup = { title = "x" }', '"setup.1.flow" is required'),
        ("clock = 2030", "such as 2030-01-31T09:00:00"),
        ('clock = "tomorrow"', "such as 2030-01-31T09:00:00"),
        ("device = []", "a name, or a list of names"),
        ('mocks = { request = "api/pay" }', 'as in "POST /api/pay"'),
        ('mocks = { request = "/pay", jsno = 1 }', 'Did you mean "json"?'),
        ('mocks = { request = "/pay", fail = true, status = 500 }', "gives no answer"),
    ],
)
def test_a_mistake_is_named(keys, said):
    with pytest.raises(UsageError) as raised:
        read(keys)
    assert said in str(raised.value)
    assert len(str(raised.value)) < 200


@pytest.mark.parametrize(
    "keys", ["clock = 2030-01-31", 'clock = "2030-01-31 09:00"', 'mocks = { request = "post /pay" }']
)
def test_other_spellings_are_taken(keys):
    assert read(keys).model_extra


def test_a_teardown_is_no_part_of_what_is_proven():
    plain, torn_down, set_up = (Case.of(read(keys), Path()).digest for keys in ("", 'teardown = "x"', 'setup = "x"'))
    assert plain == torn_down != set_up


@pytest.mark.parametrize(
    ("name", "nearest"),
    [
        ("tody+7", "today+7"),
        ("Unique", "unique"),
        ("order.idd", "order.id"),
        ("7*7", ""),
        ("user.name", ""),
        ("today+7", ""),
    ],
)
def test_only_a_near_miss_is_taken_for_a_placeholder(name, nearest):
    assert misspelling(name, ["order.id"]).partition("mean ")[2] == (nearest and "{{" + nearest + "}}?")


@pytest.mark.parametrize("project", ["flows", "data", "clock_and_mocks"])
def test_the_schema_takes_them(project):
    for path in (Path(__file__).parents[1] / "projects" / project).rglob("*trial.toml"):
        jsonschema.validate(tomllib.loads(path.read_text()), SCHEMAS["trial"]())
