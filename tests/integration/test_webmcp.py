"""qa_webmcp, on the browser's own WebMCP and on a polyfill."""

import hashlib
import json

import pytest
from support.mcp_kit import TEXT, configure, page_tool
from support.model import fly
from support.servers import Response

from pytest_agentqa.core.errors import HarnessError, StepFailed

ADD = page_tool(
    "add", "await fetch('/notes', {method: 'POST'}); list.innerHTML += `<li>${input.text}`; return 'ok'", TEXT
)
COUNT = page_tool("count", "return {notes: list.children.length}", readOnlyHint=True)
NOTES = f"<h1>Notes</h1><ul id=list></ul>{ADD}{COUNT}"
FORM = """<form toolname=order tooldescription="Order some." %s
  onsubmit="event.preventDefault(); out.textContent = `Ordered ${this.many.value}`; event.respondWith(Promise.resolve('Thanks'))">
  <input name=many type=number min=1 max=5 required aria-label=Many><input name=note pattern="[a-z]*"><button>Order</button></form><p id=out>"""


@pytest.fixture
def show(site, qa_browser):
    def open_page(html):
        site["/"] = html
        qa_browser.open()

    return open_page


def test_script_and_form_tools_of_every_frame_are_listed_called_and_kept(
    show, site, new_site, qa_webmcp, agentqa_trial
):
    other = new_site()
    far = other.url.replace("127.0.0.1", "localhost")
    site["/near"] = page_tool("where", "return location.hash")
    other["/"] = page_tool("far", "throw new Error('Far off')")
    frames = f'<iframe src="/near#a"></iframe><iframe src="/near#b"></iframe><iframe src="{far}" allow=tools></iframe><iframe src="{far}"></iframe>'
    show(NOTES + FORM % "" + frames)
    listed = qa_webmcp.tools()
    assert 'add: Does add. Input: {"properties": {"text": {"type": "string"}}, "required": ["text"]}' in listed.text
    assert "count (read-only)" in listed.text
    assert "order (form, waits for its submit)" in listed.text
    kept = (agentqa_trial.trial.ledger.folder() / listed.artifacts[0].path).read_bytes()
    assert hashlib.sha256(kept).hexdigest() == listed.artifacts[0].sha256
    assert [tool["name"] for tool in json.loads(kept)["tools"]] == ["add", "count", "order", "where", "where", "far"]
    assert "answered: #a" in qa_webmcp.call("where").text
    assert "answered: #b" in qa_webmcp.call("where#2").text
    with pytest.raises(HarnessError, match="allowed_origins"):
        qa_webmcp.call("far")
    configure(agentqa_trial, allowed_origins=(far,))
    assert "answered with an error: Error: Far off" in qa_webmcp.call("far").text


def test_a_receipt_has_the_answer_the_schema_and_the_effect(show, qa_webmcp):
    show(
        NOTES
        + page_tool("idle", "return 'ok'")
        + page_tool("toss", "throw {code: 7}")
        + page_tool("refuse", "throw new RangeError('Too many')")
    )
    added = qa_webmcp.call("add", {"text": "Milk"})
    assert added.observed.split("\n")[:3] == ["answered: ok", "the input fits its schema", "sent POST /notes: 200"]
    assert "Milk" in added.observed
    assert not added.shows("ok")
    assert qa_webmcp.check("ok").check.own_input
    assert "breaks its schema: text: 7 is not of type 'string'" in qa_webmcp.call("add", {"text": 7}).text
    assert "nothing on the page changed, and no write was sent" in qa_webmcp.call("idle").text
    assert qa_webmcp.call("refuse").observed.startswith("answered with an error: RangeError: Too many\nthe input")
    assert qa_webmcp.check(["Too", "many"], absent=["few"], error=True).outcome == "held"
    assert 'error: {"code":7}' in qa_webmcp.call("toss").text
    qa_webmcp.call("refuse")
    with pytest.raises(StepFailed):
        qa_webmcp.check("Too many")
    with pytest.raises(StepFailed, match=r'There is no tool "ad"\. Did you mean "add"\?'):
        qa_webmcp.call("ad")
    with pytest.raises(StepFailed, match="no answer to look at"):
        qa_webmcp.check(error=True)


def test_a_read_only_answer_is_a_change_only_against_an_earlier_one(show, qa_webmcp):
    show(NOTES)
    qa_webmcp.call("count")
    qa_webmcp.call("add", {"text": "Milk"})
    qa_webmcp.call("count")
    assert qa_webmcp.check('"notes": 1').outcome == "held"
    assert qa_webmcp.capture("many", "notes").captured == {"many": "1"}
    assert qa_webmcp.check('"notes"').outcome == "held (held_before)"
    assert qa_webmcp.check("read-only", tool="count").ok


def test_a_first_answer_after_a_dead_button_is_no_change(show, qa_webmcp, qa_browser):
    show(NOTES + "<button>Clear</button>")
    qa_browser.click("button")
    qa_webmcp.call("count")
    assert qa_webmcp.check('"notes": 0').outcome == "held (held_before)"


def test_tools_that_navigate_hang_or_come_late(show, site, qa_webmcp, qa_browser, agentqa_trial):
    configure(agentqa_trial, tool_timeout=0.5)
    hang = page_tool(
        "hang", "options.signal.onabort = () => document.body.append('Aborted'); await new Promise(() => {})"
    )
    late = page_tool("leave", "location = '/next'; return 'gone'").replace("<script>", "<script>setTimeout(() =>")
    site["/next"] = "<h1>Next</h1>" + page_tool("vanish", "location = '/'; await new Promise(() => {})")
    show("<p>Start" + hang + late.replace("</script>", ", 1100)</script>"))
    with pytest.raises(StepFailed, match="tool_timeout"):
        qa_webmcp.call("hang")
    qa_browser.check(text="Aborted")
    left = qa_webmcp.call("leave")
    assert (left.url, left.observed.split("\n")[0]) == ("/next", "answered: gone")
    assert qa_webmcp.call("vanish").url == "/"
    with pytest.raises(StepFailed, match="left the page before it answered"):
        qa_webmcp.check(absent="error")


def test_a_form_waits_for_its_submit_or_submits_itself(show, qa_webmcp, qa_browser):
    show(FORM % "")
    assert "answers once the form is submitted" in qa_webmcp.call("order", {"many": 2}).text
    assert qa_browser.check('spinbutton "Many"', value="2").check.own_input
    assert "Ordered 2" in qa_browser.click('button "Order"').text
    qa_webmcp.check("Thanks")
    show(FORM % "toolautosubmit")
    assert "answered with an error" in qa_webmcp.call("order", {"many": 2, "note": "NO!"}).text
    assert "Ordered 3" in qa_webmcp.call("order", {"many": 3}).text


def test_a_polyfill_of_an_earlier_draft(show, qa_webmcp):
    show(
        """<p id=out>Nothing<script>
        navigator.modelContext = {};
        navigator.modelContextTesting = {
          listTools: () => [{name: "shout", description: "Shouts.", inputSchema: '{"type": "object"}'}],
          async executeTool(name, input) { out.textContent = JSON.parse(input).text.toUpperCase(); return '{"content": [{"type": "text", "text": "done"}]}' },
        }</script>"""
    )
    shouted = qa_webmcp.call("shout", {"text": "hey"}).text
    assert "answered: done" in shouted
    assert "HEY" in shouted
    assert "error: TypeError" in qa_webmcp.call("shout").text


def test_no_webmcp_is_an_error_and_not_an_empty_list(show, site, qa_webmcp, qa_browser, agentqa_trial):
    with pytest.raises(StepFailed, match="No page is open"):
        qa_webmcp.tools()
    show(Response("<p>Closed", headers={"Permissions-Policy": "tools=()"}))
    with pytest.raises(HarnessError, match="Permissions-Policy"):
        qa_webmcp.tools()
    show("<p>Old<script>delete Document.prototype.modelContext</script>")
    with pytest.raises(HarnessError, match="has no WebMCP"):
        qa_webmcp.tools()
    # The same loopback server, under a name that the browser does not take for this computer.
    insecure = site.url.replace("127.0.0.1", "[::ffff:7f00:1]")
    configure(agentqa_trial, allowed_origins=(insecure,))
    qa_browser.open(insecure)
    with pytest.raises(HarnessError, match="not a secure context"):
        qa_webmcp.tools()


def test_guards_bind_tools(show, site, qa_webmcp, agentqa_trial):
    peek = page_tool("peek", "await fetch('/seen', {method: 'POST'})", readOnlyHint=True)
    show(NOTES + peek + page_tool("pay", "document.body.append('Paid')", consequentialHint=True))
    with pytest.raises(StepFailed, match="peek is marked read-only, and sent POST /seen"):
        qa_webmcp.call("peek")
    with pytest.raises(HarnessError, match="allowed_tools"):
        qa_webmcp.call("pay")
    configure(agentqa_trial, allowed_tools=("pay",), allow_writes=False)
    assert "Paid" in qa_webmcp.call("pay").text
    with pytest.raises(HarnessError, match="allow_writes"):
        qa_webmcp.call("add", {"text": "Milk"})
    assert [write.path for write in site.writes] == ["/seen"]


def test_the_pilot_gets_a_pages_tools_and_an_ok_proves_nothing(project, site, model):
    site["/"], site["/plain"] = NOTES, "<h1>Plain</h1>"
    site["/idle"] = "<h1>Notes</h1>" + page_tool("add", "return 'ok'", TEXT)
    project.configure(url=site.url)
    scenario = '[[scenario]]\nname = "{}"\nstarting_url = "{}"\ncriteria = ["It is so"]\n'
    pages = {"works": "/", "only_ok": "/idle", "looked": "/idle", "plain": "/plain"}
    trials = "".join(scenario.format(*page) for page in pages.items())
    project.write("trial.toml", trials.replace('name = "looked"', 'name = "looked"\ntools = ["webmcp"]'))
    add, listed = "webmcp.call('add', {'text': 'Milk {{unique}}'})", "check('listitem', text='Milk {{unique}}')"
    script = [fly(add, listed), fly(add, "webmcp.check('ok')"), [], [], fly(add, listed), fly("check('heading')")]
    run = project.run(model=model.will(*(reply or fly()[1:] for reply in script)))
    assert [trial["verdict"] for trial in run.report["trials"]] == ["PASS", "NOT_VERIFIED", "FAIL", "PASS"], run.output
    assert "count (read-only): Does count." in model.seen_by("pilot")[0]
    assert "webmcp" not in model.seen_by("pilot")[-1].lower()
    site["/"] = site.routes["/idle"]
    replayed = project.run("-k", "works").expect(1, failed=1)
    assert "nothing on the page changed" in replayed.receipts()[1]["observed"]
