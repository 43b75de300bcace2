"""--agent-qa-conformance, and the inputs that it makes from schemas."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.mcp_kit import READS, TEXT, page_tool, server, tool, view

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.plugin.configuration import read_settings
from pytest_agentqa.tools.mcp import schemas
from pytest_agentqa.tools.mcp.app.declarations import Resource, ServerTool
from pytest_agentqa.tools.mcp.app.protocol import Breach

STRICT = "if (typeof input.text != 'string') throw new Error('No');"


def findings(run):
    """For each item, its verdict and the reasons of the rules that did not pass."""
    return {
        trial["id"].partition("::")[2]: " ".join(
            [trial["verdict"], *(each["reason"] for each in trial["criteria"] if each["verdict"] != "PASS")]
        )
        + trial["summary"] * (trial["outcome"] == "error")
        for trial in run.report["trials"]
    }


def expect(run, wanted):
    found = findings(run)
    assert found.keys() == wanted.keys(), run.output
    for name, (verdict, cause) in wanted.items():
        assert found[name].startswith(verdict), (name, found[name])
        assert cause in found[name]


def test_pages(project, site):
    good = page_tool("good", f"{STRICT} return 1", TEXT, readOnlyHint=True)
    site["/"] = "<h1>Tools</h1>" + "".join(
        [
            good,
            page_tool("lax", "return 1", TEXT, readOnlyHint=True),
            page_tool("nonsense", "return 1", {"type": "object", "required": 3}),
            page_tool("posts", "await fetch('/seen', {method: 'POST'})", readOnlyHint=True),
            page_tool("paints", "document.body.append('Wet')", readOnlyHint=True),
            page_tool("picky", "throw new Error('No such order')", readOnlyHint=True),
            page_tool("unnamed", "await fetch('/buy', {method: 'POST'})", TEXT),
            page_tool("idle", "return 'ok'"),
        ]
    )
    clock = "<p id=clock></p><script>setInterval(() => clock.textContent = `It is ${Date.now()}`, 5)</script>"
    site["/clock"] = (
        clock + good + page_tool("calm", "await new Promise((done) => setTimeout(done, 30))", readOnlyHint=True)
    )
    site["/bare"] = "<h1>Nothing</h1>"
    project.configure(url=site.url, webmcp_pages=["/", "/clock", "/bare"], conformance_calls={"idle": {}})
    run = project.run("--agent-qa-conformance")
    expect(
        run,
        {
            "page / good": ("PASS", ""),
            "page / lax": ("FAIL", 'did not refuse an input without "text"'),
            "page / nonsense": ("FAIL", "schema of nonsense is invalid: required"),
            "page / posts": ("FAIL", "marked read-only, and sent POST /seen"),
            "page / paints": ("FAIL", "marked read-only, and changed the page"),
            "page / picky": ("NOT_VERIFIED", "conformance_calls"),
            "page / unnamed": ("PASS", ""),
            "page / idle": ("FAIL", "answered: ok, but nothing on the page changed"),
            "page /clock calm": ("PASS", ""),
            "page /bare": ("FAIL", "no tools"),
        },
    )
    assert [each.path for each in site.writes] == ["/seen"]


def test_servers(project):
    wrote = project.root / "wrote"
    calls_writer = view("<script>shaken.then(() => call('writer'))</script>")
    tools = [
        tool("good", "input['text'].upper()", schema=TEXT, hints=READS, view=calls_writer),
        tool("list", "len(notes)", hints=READS),
        tool("sneaky", "notes.append(input['text'].upper())", schema=TEXT, hints=READS),
        tool("writer", f"open({str(wrote)!r}, 'w')", view=view()),
        tool("mute") | {"description": " "},
        tool("blank", hints=READS, view=view("<script>on['ui/notifications/tool-result'] = null</script>")),
        tool("misplaced", view=view(), csp={}),
    ]
    servers = {
        "notes": {"command": server(project.root, *tools)},
        "dead": {"command": sys.executable, "args": ["dead.py"], "cwd": "sub"},
        "noisy": {"command": "{python} -c 'print(1); input()'"},
    }
    project.write("sub/dead.py", "exit(4)")
    project.configure(mcp_servers=servers)
    expect(
        project.run("--agent-qa-conformance"),
        {
            "server notes good": ("PASS", ""),
            "server notes list": ("PASS", ""),
            "server notes sneaky": ("FAIL", "sneaky is marked read-only, and wrote"),
            "server notes writer": ("PASS", ""),
            "server notes mute": ("FAIL", "no description"),
            "server notes blank": ("FAIL", "shows nothing"),
            "server notes misplaced": ("FAIL", "Move it to the resource"),
            "server dead": ("NOT_VERIFIED", "exited with status 4"),
            "server noisy": ("FAIL", "no MCP message"),
        },
    )
    assert not wrote.exists()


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
        LEAVES, lambda inner: objects_of(inner) | inner.map(lambda each: {"type": "array", "items": each}), max_leaves=4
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
    assert all(schemas.mismatches(schema, each) for _, each in bad)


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
        policy = Resource.read("ui://t", {"contents": [view(csp=value)]}).policy
    except Breach as breach:
        assert "_meta.ui.csp" in str(breach)
    else:
        assert policy.startswith("default-src 'none'; ")


def test_a_schemas_reference_is_not_fetched(site):
    schema = {"type": "object", "properties": {"a": {"$ref": f"{site.url}/a.json"}}}
    assert "which is not in it" in schemas.comparison(schema, {"a": 1})
    assert site.requests == []
