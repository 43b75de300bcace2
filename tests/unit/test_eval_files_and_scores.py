"""Dataset files, likeness, Plotly summaries and judges' endpoints."""

import json
from dataclasses import replace
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_agentqa import Settings, UsageError
from pytest_agentqa.evals.dataset import Datasets
from pytest_agentqa.evals.scorers import similarity
from pytest_agentqa.evals.scorers.figure import plotly_summary
from pytest_agentqa.llm.endpoint import endpoint_for


def load(tmp_path, document):
    path = tmp_path / "d.json"
    path.write_text(document if isinstance(document, str) else json.dumps(document))
    return Datasets().load(path, Settings(), named=True)


def one(**entry):
    return {"runnable": "a.py:run", "evaluators": ["ExactMatch"], "entries": [{"description": "d", **entry}]}


def test_the_four_shapes_give_the_same_case(tmp_path):
    flat = {"description": "balance", "expectation": "120", "eval_input": [{"name": "db", "value": 120}]}
    readme = flat | {"eval_input": [{"purpose": "input", "name": "db", "data": 120}]}
    shapes = [
        {"entry_kwargs": {"user": 1}, "test_case": flat, "evaluators": ["..."]},
        {"entry_kwargs": {"user": 1}, **flat, "evaluators": None},
        {"input_data": {"user": 1}, **flat, "evaluators": [], "id": 7, "remarks": ""},
        {"entry_kwargs": {"user": 1}, "test_case": readme},
    ]
    first, *others = [load(tmp_path, one() | {"entries": [shape]}) for shape in shapes]
    assert others == [first] * 3
    assert (first[0].data["entry"].input_data, first[0].data["entry"].inputs) == ({"user": 1}, {"db": 120})


def test_evaluators_are_inherited_and_names_are_made_unique(tmp_path):
    entries = [{"description": "a [b]", "evaluators": listed} for listed in (["Sql", "...", "Sql"], ["e.py:Mine"], [])]
    cases = load(tmp_path, one() | {"entries": entries})
    assert {case.name: [criterion.id for criterion in case.criteria] for case in cases} == {
        "a (b)": ["Sql", "ExactMatch", "Sql (2)"],
        "a (b) (2)": ["Mine"],
        "a (b) (3)": ["ExactMatch"],
    }


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"user_message": "Hi"}, "not a dataset"),
        ([], "not a dataset"),
        (one() | {"entries": []}, "no entries"),
        (one() | {"runnable": "app.ts:run"}, "TypeScript"),
        (one() | {"runnable": "app.py"}, "file.py:name"),
        (one() | {"evaluators": []}, "no evaluator"),
        (one() | {"version": 2}, "version"),
        (one(evaluator=["Sql"]), 'Did you mean "evaluators"'),
        (one(expected_output="x"), 'Did you mean "expectation"'),
        (one(criteria="It apologises."), "belongs in an entry's eval_metadata"),
        (one(metadata={"criteria": "It apologises."}), 'Did you mean "eval_metadata"'),
        (one() | {"threshold": 0.9}, "belongs in an evaluator's options"),
        (one(description=" "), "description"),
        (one(eval_input=[{"name": "db"}]), '"value"'),
        (one(evaluators=[{"name": "Sql", "threshold": 0}]), "threshold"),
        (one(evaluators=["figure"]), "questions"),
        ('{"entries": [], "entries": []}', "twice"),
        ('{"entries": [1,\n]}', "line"),
        ("[" * 200 + "]" * 200, "nested"),
        ("[" * 100_000, "nested"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, document, message):
    with pytest.raises(UsageError, match=message):
        load(tmp_path, document)


VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, 2.5, 10**20, 10**20 + 1, "", "1", "a", "ab"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(VALUES, VALUES)
def test_only_equal_values_score_one(one, other):
    same = json.dumps(one, sort_keys=True).replace("1.0", "1") == json.dumps(other, sort_keys=True).replace("1.0", "1")
    assert similarity.equal(one, other) == same == (similarity.likeness(one, other) == 1)
    assert (similarity.unmatched([one], [other]) == ([], [])) == same
    assert 0 <= similarity.likeness(one, other) <= 1 == similarity.likeness(one, one)


def test_a_long_plot_is_cut_down_with_its_spike():
    heights = [0.5] * 5000
    heights[1234] = 9.0
    packed = {"dtype": "i2", "bdata": "AQACAAMABAA=", "shape": "2, 2"}
    plot = {
        "data": [{"x": list(range(5000)), "y": heights}, {"z": packed}],
        "layout": {"annotations": [{"text": "fit"}]},
    }
    line, grid = (short := plotly_summary(plot))["traces"]
    assert dict(zip(line["x"], line["y"], strict=True))[1234] == 9 and grid["z"] == [[1, 2], [3, 4]]
    assert len(json.dumps(short)) < 2000 and "fit" not in json.dumps(short)


def test_the_evaluators_server_and_key_go_only_to_models_of_its_provider():
    settings = Settings(evaluator_model="openai/a", evaluator_base_url="http://gateway", evaluator_key_env="KEY")

    def access(role, name=None, **changes):
        endpoint = endpoint_for(role, replace(settings, **changes), name)
        return endpoint.base_url, endpoint.key_env

    assert access("figure") == access("evaluator", "gpt-4o-mini") == ("http://gateway", "KEY")
    assert access("evaluator", "anthropic/b") == access("figure", figure_model="gemini/c") == (None, None)
    assert access("figure", figure_base_url="http://eyes") == ("http://eyes", None)


@settings(derandomize=True, deadline=None)
@given(*[st.lists(st.integers(1, 12), min_size=1, max_size=5)] * 2)
def test_the_best_pairing_is_the_best_of_all(output, expected):
    fewer, more = sorted([output, expected], key=len)
    best = max(sum(map(similarity.likeness, fewer, order)) for order in permutations(more, len(fewer)))
    assert similarity.best_pairing(output, expected) == pytest.approx(best)
