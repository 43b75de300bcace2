"""What settings and servers declare, and the inputs that are made from schemas."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.mcp_kit import view

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.plugin.configuration import read_settings
from pytest_agentqa.tools.mcp import schemas
from pytest_agentqa.tools.mcp.app.protocol import Breach, Resource, ServerTool


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("comand = 'x'", 'Did you mean "command"?'),
        ("command = 'x'\nurl = 'http://localhost'", 'either "command" or "url"'),
        ("command = 'x'\nheaders = {a = 'b'}", '"headers" with "url"'),
    ],
)
def test_a_bad_server_table_says_what_is_wrong(tmp_path, table, message):
    (tmp_path / "pyproject.toml").write_text(f"[tool.agentqa.mcp_servers.shop]\n{table}")
    with pytest.raises(UsageError) as caught:
        read_settings(tmp_path, {}, {})
    assert message in str(caught.value)


def objects_of(values):
    return st.dictionaries(st.sampled_from("abc"), values).map(
        lambda properties: {"type": "object", "properties": properties, "required": list(properties)}
    )


LEAVES = st.one_of(
    st.builds(lambda low: {"type": "string", "minLength": low, "maxLength": low + 2}, st.integers(0, 9)),
    st.builds(lambda low: {"type": "integer", "exclusiveMinimum": low, "maximum": low + 1}, st.integers(-9, 9)),
    st.builds(
        lambda low: {"type": "number", "exclusiveMinimum": low, "exclusiveMaximum": low + 0.5}, st.integers(-2, 2)
    ),
    st.sampled_from([{"type": "boolean"}, {"enum": ["x", "y"]}, {"anyOf": [{"type": "number"}, {"type": "null"}]}]),
)
SCHEMAS = objects_of(
    st.recursive(
        LEAVES,
        lambda inner: objects_of(inner) | inner.map(lambda items: {"type": "array", "items": items}),
        max_leaves=4,
    )
)
KEYS = "type properties required items enum default examples anyOf $ref $schema minimum exclusiveMinimum minLength pattern format ui csp visibility connectDomains"
ANYTHING = st.recursive(
    st.sampled_from([None, True, 2, 0.5, "object", "array", "number", "#", "#/properties/type", "(", []]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3),
    max_leaves=6,
)
quickly = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@quickly
@given(SCHEMAS)
def test_a_made_input_fits_and_each_bad_one_does_not(schema):
    valid = schemas.example_for(schema)
    bad = list(schemas.bad_inputs(schema, valid))
    assert schemas.mismatches(schema, valid) == []
    assert len(bad) == 2 * len(schema["properties"])
    assert all(schemas.mismatches(schema, input) for _, input in bad)


@quickly
@given(ANYTHING)
def test_nothing_that_a_server_declares_crashes_the_host(value):
    schema = {"type": "object", "properties": {"type": value}, "required": ["type"]}
    assert schemas.comparison(schema, {"type": value})
    if not schemas.flaw_in(schema):
        assert list(schemas.bad_inputs(schema, schemas.example_for(schema)))
    declared = ServerTool.read({"name": "t", "inputSchema": schema, "_meta": {"ui": value}, "annotations": value})
    assert f"{declared.entry(str)} {declared.flaw}".startswith("t")
    try:
        policy = Resource.read("ui://t", view(csp=value)).policy
    except Breach as breach:
        assert "_meta.ui.csp" in str(breach)
    else:
        assert policy.startswith("default-src 'none'; ")
