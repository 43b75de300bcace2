"""Other people's code in our host: the official MCP App examples, and a WebMCP polyfill. Needs npm."""

import json
import subprocess

import pytest
from support.mcp_kit import TEXT, page_tool
from support.servers import Response

BASIC = ["basic-vanillajs", "basic-react", "basic-preact", "basic-svelte", "basic-vue"]
CHARTS = {
    "budget-allocator": "get-budget-data",
    "cohort-heatmap": "get-cohort-data",
    "customer-segmentation": "get-customer-data",
    "scenario-modeler": "get-scenario-data",
}


@pytest.fixture(scope="session")
def modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm")
    packages = [f"@modelcontextprotocol/server-{name}@2.0.3" for name in [*BASIC, *CHARTS]]
    quiet = ["--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run(["npm", "install", "--prefix", folder, *quiet, *packages, "@mcp-b/global@5.1.0"], check=True)
    return folder / "node_modules"


@pytest.fixture
def example(modules):
    return lambda name: ["node", str(modules / f"@modelcontextprotocol/server-{name}/dist/index.js"), "--stdio"]


@pytest.mark.parametrize("name", BASIC)
def test_a_basic_example(example, name, qa_app, qa_browser):
    qa_app.connect(command=example(name))
    qa_app.open("get-time")
    qa_app.capture("first", pattern=r"\S+Z")
    qa_browser.check(text="{{first}}")
    assert "sent CALL /get-time: 200" in qa_browser.click('button "Get Server Time"').text
    qa_browser.check("main", text="Server Time", absent="{{first}}")
    qa_browser.fill("textbox >> nth=1", "Hello from the view")
    for button in ("Send Message", "Send Log", "Open Link"):
        qa_browser.click(f'button "{button}"')
    for text in ("chat message: Hello from the view", "This is log text.", "link request"):
        qa_app.check_log(text)
    assert "CSP violation: script-src blocked eval" in qa_app.log().text


def test_the_budget_allocator_and_the_tools_of_its_view(example, qa_app, qa_browser):
    qa_app.connect(command=example("budget-allocator"))
    qa_app.open("get-budget-data", theme="dark")
    qa_browser.select("combobox >> nth=1", "$250,000")
    assert qa_browser.check(text="Allocated: $250,000 / $250,000").outcome == "held"
    qa_browser.fill("slider >> nth=1", "35")
    qa_browser.check(text="Allocated: $275,000 / $250,000")
    qa_app.call("set-allocation", {"categoryId": "marketing", "percent": 5})
    assert qa_browser.check(text="Allocated: $200,000 / $250,000").outcome == "held"


def test_all_of_them_conform(example, project):
    servers = {name: {"command": example(name)} for name in [*BASIC, *CHARTS]}
    project.configure(
        mcp_servers=servers, conformance_calls={name: {} for name in ["get-time", *CHARTS.values()]}, wait=5
    )
    project.run("--agent-qa-conformance", seconds=300).expect(0, passed=len(servers))


@pytest.mark.parametrize("native", [True, False])
def test_a_page_with_the_polyfill(modules, native, site, qa_browser, qa_webmcp):
    site["/polyfill.js"] = Response(
        (modules / "@mcp-b/global/dist/index.iife.js").read_bytes(), headers={"Content-Type": "text/javascript"}
    )
    site["/"] = "".join(
        [
            "<script>delete Document.prototype.modelContext</script>" * (not native),
            "<script src=/polyfill.js></script><p id=out>Nothing</p>",
            page_tool(
                "write",
                "out.textContent = input.text.toUpperCase(); return {content: [{type: 'text', text: 'done'}]}",
                TEXT,
            ),
            page_tool("read", "throw new Error('Not today')", readOnlyHint=True),
        ]
    )
    qa_browser.open()
    listed = qa_webmcp.tools().text
    assert json.dumps(TEXT["properties"]) in listed
    assert "read (read-only)" in listed
    assert "answered: done" in qa_webmcp.call("write", {"text": "hello"}).text
    qa_browser.check(text="HELLO")
    qa_webmcp.call("read")
    qa_webmcp.check("Not today", error=True)
