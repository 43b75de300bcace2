"""--agent-qa-conformance, on pages and servers."""

import sys

import pytest
from support.mcp_kit import READS, TEXT, page_tool, server, tool, view

from pytest_agentqa.tools.mcp import schemas

STRICT = "if (typeof input.text != 'string') throw new Error('No');"


def findings(run):
    """For each item, its verdict and the reasons of the rules that did not pass."""
    return {
        trial["id"].partition("::")[2]: " ".join(
            [
                trial["verdict"],
                *(criterion["reason"] for criterion in trial["criteria"] if criterion["verdict"] != "PASS"),
            ]
        )
        + (trial["summary"] if trial["outcome"] == "error" else "")
        for trial in run.report["trials"]
    }


def expect(run, wanted):
    found = findings(run)
    assert found.keys() == wanted.keys(), run.output
    for name, (verdict, cause) in wanted.items():
        assert found[name].startswith(verdict), (name, found[name])
        assert cause in found[name]


@pytest.mark.slow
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
    assert [write.path for write in site.writes] == ["/seen"]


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


def test_a_schemas_reference_is_not_fetched(site):
    schema = {"type": "object", "properties": {"a": {"$ref": f"{site.url}/a.json"}}}
    assert "which is not in it" in schemas.comparison(schema, {"a": 1})
    assert site.requests == []
