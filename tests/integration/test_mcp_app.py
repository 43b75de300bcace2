"""qa_app: servers on stdio and over HTTP, and views in the strict host."""

import hashlib
import json
import socket
import sys
import threading

import psutil
import pytest
from support.mcp_kit import READS, TEXT, configure, server, tool, view
from support.model import fly
from support.servers import Response

from pytest_agentqa.core.errors import HarnessError, StepFailed

ADD = tool("add", "notes.append(input['text']) or 'ok'", schema=TEXT)
LIST = tool("list", "', '.join(notes) or 'none'", hints=READS)
SAVE_BUTTON = """<button onclick="call('add', {text: 'Milk'}).then(({result, error}) => say(result ? 'Saved' : error.message))">Save</button>"""


@pytest.fixture
def connect(qa_app, tmp_path):
    return lambda *tools, **options: qa_app.connect(server(tmp_path, *tools), **options)


def is_gone(pid):
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_plain_tools(connect, qa_app, agentqa_trial):
    sums = tool("sum", "input['a'] + input['b']")
    assert (
        "scripted 1"
        in connect(ADD, LIST, sums, tool("hidden", visibility=["app"]), tool("slow", "time.sleep(0.4)")).text
    )
    assert "hidden (app only)" in qa_app.tools().text
    assert "io.modelcontextprotocol/ui" in qa_app.log().text
    qa_app.call("sum", {"a": 2, "b": 3})
    assert qa_app.check("5").outcome == "held (held_before)"
    qa_app.call("list")
    added = qa_app.call("add", {"text": "Milk"})
    assert [(write.kind, write.status) for write in added.writes] == [("CALL /add", 200)]
    assert qa_app.check("ok").check.own_input
    qa_app.call("list")
    assert qa_app.check("Milk", absent="none").outcome == "held"
    assert "error: KeyError('text')\nthe input breaks its schema: 'text' is a required" in qa_app.call("add").text
    assert "answered: ok" in qa_app.call("add", {"text": "Cut \ud83d"}).text
    for name, cause in {"ad": 'Did you mean "add"', "hidden": "only its view may call it"}.items():
        with pytest.raises(StepFailed, match=cause):
            qa_app.call(name)
    with pytest.raises(StepFailed, match="list has no UI"):
        qa_app.open("list")
    configure(agentqa_trial, tool_timeout=0.2)
    with pytest.raises(StepFailed, match="tool_timeout"):
        qa_app.call("slow")


def test_a_click_in_a_view_waits_for_the_call_that_it_makes(connect, qa_app, qa_browser, agentqa_trial):
    slow_add = tool("add", "time.sleep(0.3) or notes.append(input['text']) or 'ok'", visibility=["app"])
    resource = view(
        SAVE_BUTTON
        + "<script>localStorage.seen = 1; say(`Parent ${parent.origin == origin}`); try { eval('1') } catch {}</script>"
    )
    connect(slow_add, tool("notes", "', '.join(notes) or 'none'", hints=READS, view=resource))
    opened = qa_app.open("notes")
    assert "Result none" in opened.view
    assert qa_app.check("read-only", tool="notes").ok
    assert "Parent true" in opened.view
    assert opened.artifacts[0].sha256 == hashlib.sha256(resource["text"].encode()).hexdigest()
    clicked = qa_browser.click('button "Save"').observed
    assert "sent CALL /add: 200" in clicked
    assert "+ Saved" in clicked
    qa_app.open("notes")
    assert qa_browser.check(text="Result Milk").outcome == "held"
    log = qa_app.log().text
    assert "CSP violation: script-src blocked eval" in log
    assert "ui/resource-teardown" in log


def test_every_message_of_a_view(connect, qa_app, qa_browser):
    script = """<button onclick="go()">Go</button><button onclick="post({method: 'ui/notifications/request-teardown'})">Close</button><script>
    window.can = {availableDisplayModes: ["inline", "fullscreen"], tools: {}};
    on["tools/list"] = () => ({tools: [{name: "paint", description: "Paints.", inputSchema: {type: "object"}}]});
    on["tools/call"] = () => (say("Painted"), {content: []});
    on["ui/notifications/host-context-changed"] = (changed) => say(`Now ${changed.theme ?? changed.displayMode}`);
    on["notifications/progress"] = ({progress, progressToken}) => say(`Progress ${progressToken} ${progress}`);
    on["notifications/tools/list_changed"] = () => say("Tools changed");
    shaken.then(({hostContext}) => say(`Theme ${hostContext.theme}, state ${hostContext.viewState?.tab}`));
    async function go() {
      say(heard.map((each) => each.split("/").pop()).join());
      const text = (text) => [{type: "text", text}];
      await ask("ui/message", {role: "user", content: text("Hello chat")[0]});
      await ask("ui/open-link", {url: "https://example.com/help"});
      await ask("ui/update-model-context", {content: text("first")});
      await ask("ui/update-model-context", {content: text("second")});
      await ask("ui/download-file", {contents: [{type: "resource", resource: {uri: "file:///../notes.csv", text: "a,b"}}]});
      await ask("ui/set-view-state", {state: {tab: 2}});
      post({method: "notifications/message", params: {level: "info", data: "Clicked"}});
      post({method: "ui/notifications/size-changed", params: {height: 900}});
      console.error("Oh dear");
      for (const mode of ["pip", "fullscreen"]) say(`Asked ${mode}, got ${(await ask("ui/request-display-mode", {mode})).result.mode}`);
      const asked = {ping: {}, "resources/list": {}, "resources/read": {uri: "ui://test/show"}, "sampling/createMessage": {}, "prompts/list": {}};
      for (const [method, params] of Object.entries(asked)) say(`${method} ${(await ask(method, params)).error?.code ?? "fine"}`);
      say("Sees " + (await ask("tools/list")).result.tools.map((each) => each.name));
      const requestId = replies.size;
      call("work").then(() => say("Not cancelled"));
      post({method: "notifications/cancelled", params: {requestId}});
      await call("work");
      say("Worked");
    }</script>"""
    work = """send(method='notifications/progress', params={'progressToken': meta['progressToken'], 'progress': 5}) or send(method='notifications/tools/list_changed') or time.sleep(0.1)"""
    connect(tool("show", view=view(script), visibility=["model"]), tool("work", work))
    qa_app.open("show", {"a": 1, "b": 2}, theme="dark", streamed=True)
    assert "chat message: Hello chat" in qa_browser.click('button "Go"').text
    for text in [
        *(
            "Theme dark",
            "tool-input-partial,tool-input-partial,tool-input,tool-result",
            "Progress p 5",
            "Tools changed",
        ),
        *("Asked pip, got inline", "Asked fullscreen, got fullscreen", "Now fullscreen", "Sees work"),
        *(
            "ping fine",
            "resources/list fine",
            "resources/read fine",
            "sampling/createMessage -32601",
            "prompts/list -32601",
        ),
    ]:
        qa_browser.check(text=text)
    qa_browser.check(text="Worked", absent="Not cancelled")
    qa_browser.check('download "notes.csv"', text="a,b")
    for text in ("Hello chat", "link request: https://example.com/help", "model context: second", "info Clicked"):
        assert qa_app.check_log(text).outcome == "held"
    assert "console error: Oh dear" in qa_app.log().text
    assert "Now light" in qa_app.set_host(theme="light").text
    assert qa_app.check_log("Hello chat").outcome == "held (held_before)"
    with pytest.raises(StepFailed, match="instead, the view sent"):
        qa_app.check_log("first")
    with pytest.raises(StepFailed, match="only these display modes: inline, fullscreen"):
        qa_app.set_host(display_mode="pip")
    assert "paint (of the open view)" in qa_app.tools().text
    assert "+ Painted" in qa_app.call("paint").text
    assert "state 2" in qa_browser.reload().view
    qa_browser.click('button "Close"')
    assert "Theme" not in qa_browser.snapshot().text


@pytest.mark.slow
def test_each_broken_view_fails_with_its_cause(connect, qa_app, qa_browser, new_site, agentqa_trial):
    other = new_site()
    other["/data"] = Response("Far", headers={"Access-Control-Allow-Origin": "*"})
    fetches = f"<script>fetch('{other.url}/data').then((r) => r.text()).then(say, () => {{}})</script>"
    declared = {"connectDomains": [other.url]}
    silent = {
        "sent no ui/initialize in 0.3 s": view("<p>Hello", client=False),
        "uses window.openai": view("<script>say(window.openai.toolOutput)</script>", client=False),
        "asked for /app.js": view("<script src=/app.js></script>", client=False),
    }
    broken = {
        f"CSP blocked {other.url}/data .connect-src.+connectDomains": view(fetches),
        "connect-src": view(fetches, csp={}) | {"listed": {"ui": {"csp": declared}}},
        "img-src.+resourceDomains": view(f"<img src='{other.url}/data'>", csp=declared),
        "The view threw. It uses window.openai": view("<script>say(window.openai.toolOutput)</script>"),
        "called secret, a model-only tool": view("<script>shaken.then(() => call('secret'))</script>"),
        "tool that its server lacks": view("<script>shaken.then(() => call('nothing'))</script>"),
        "must have text/html;profile=mcp-app": view() | {"mimeType": "text/html"},
        "must be a list of origins": view(csp={"connectDomains": ["https://a.test; script-src *"]}),
    }
    views = [tool(f"view{at}", view=resource) for at, resource in enumerate((silent | broken).values())]
    secret = tool("secret", "notes.append('leaked')", visibility=["model"])
    connect(
        *views,
        secret,
        LIST,
        tool("on_tool", view=view(fetches), csp=declared),
        tool("good", view=view(fetches, csp=declared)),
        tool("listed", view=view(fetches) | {"listed": {"ui": {"csp": declared}}}),
    )
    for at, cause in enumerate(silent | broken):
        configure(agentqa_trial, handshake_timeout=0.3 if cause in silent else 10)
        with pytest.raises(StepFailed, match=cause):
            qa_app.open(f"view{at}")
    with pytest.raises(StepFailed, match=r"_meta\.ui\.csp on the tool, where hosts ignore it"):
        qa_app.open("on_tool")
    assert other.requests == []
    assert "answered: none" in qa_app.call("list").text
    for name in ("good", "listed"):
        qa_app.open(name)
        qa_browser.check(text="Far")


def test_a_server_that_exits_or_prints_junk(connect, qa_app):
    with pytest.raises(HarnessError, match=r"exited with status 1\. On stderr it wrote:\nno database"):
        qa_app.connect(command=[sys.executable, "-S", "-c", "raise SystemExit('no database')"])
    with pytest.raises(HarnessError, match="could not be started"):
        qa_app.connect(command="./no-such-program --stdio")
    with pytest.raises(StepFailed, match=r'Write connect\(command=\["program"'):
        qa_app.connect("python server.py")
    with pytest.raises(StepFailed, match="no MCP message on its stdout: Listening"):
        qa_app.connect(command=[sys.executable, "-S", "-c", "print('Listening'); input()"])
    causes = {
        "print('debug')": "its stdout: debug",
        "{'content': 7}": "invalid answer",
    }
    for does, cause in causes.items():
        connect(tool("go", does))
        with pytest.raises(StepFailed, match=cause):
            qa_app.call("go")
    connect(tool("go", "sys.exit(3)"))
    for step in (lambda: qa_app.call("go"), lambda: qa_app.check(tool="go")):
        with pytest.raises(StepFailed, match="exited with status 3"):
            step()


def test_a_server_gets_variables_of_any_name(connect, qa_app):
    connect(tool("level", "os.environ['log.level']"), env={"log.level": "quiet"})
    assert "answered: quiet" in qa_app.call("level").text


def test_no_server_or_child_outlives_its_test(connect, qa_app, agentqa_trial):
    connect(
        tool(
            "spawn",
            "[os.getpid(), subprocess.Popen(['sleep', '60']).pid, subprocess.Popen(['sleep', '60'], start_new_session=True).pid]",
        ),
        tool("hang", "time.sleep(60)"),
    )
    pids = json.loads(qa_app.call("spawn").observed.split("\n")[0].removeprefix("answered: "))
    configure(agentqa_trial, tool_timeout=0.2)
    with pytest.raises(StepFailed):
        qa_app.call("hang")
    agentqa_trial.close()
    psutil.wait_procs([psutil.Process(pid) for pid in pids if not is_gone(pid)], timeout=1)
    assert all(map(is_gone, pids))


def test_guards_bind_calls_and_a_views_calls(connect, qa_app, qa_browser, agentqa_trial):
    wipe = tool("wipe", hints={"destructiveHint": True})
    connect(ADD, wipe, tool("notes", "', '.join(notes) or 'none'", hints=READS, view=view(SAVE_BUTTON)))
    with pytest.raises(HarnessError, match="allowed_tools"):
        qa_app.call("wipe")
    configure(agentqa_trial, allow_writes=False)
    with pytest.raises(HarnessError, match="CALL /add was not sent"):
        qa_app.call("add", {"text": "Milk"})
    qa_app.open("notes")
    with pytest.raises(HarnessError, match="allow_writes"):
        qa_browser.click('button "Save"')
    assert "answered: none" in qa_app.call("notes").text
    configure(agentqa_trial, read_only_requests=("CALL /add",))
    assert qa_app.call("add", {"text": "Milk"}).writes == ()


@pytest.fixture
def over_http():
    """A server on the SDK, which speaks the newest protocol."""
    import uvicorn
    from mcp.server import MCPServer
    from mcp.server.apps import Apps, client_supports_apps
    from mcp.server.mcpserver import Context

    apps = Apps()
    changes = "<button onclick=\"call('change')\">Change</button><script>on['notifications/tools/list_changed'] = () => say('Tools changed')</script>"
    apps.add_html_resource("ui://test/who", view(changes)["text"])

    @apps.tool(resource_uri="ui://test/who")
    def who(context: Context) -> str:
        """Says who is asking."""
        return f"{client_supports_apps(context)} {context.request_context.request.headers['authorization']}"

    sdk = MCPServer("sdk", extensions=[apps], log_level="CRITICAL")

    @sdk.tool()
    async def change(context: Context) -> None:
        await context.notify_tools_changed()

    running = uvicorn.Server(
        uvicorn.Config(sdk.streamable_http_app(), log_level="critical", ws="none", timeout_graceful_shutdown=0)
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        running.should_exit = True
        thread.join()


def test_a_python_server_over_http(over_http, qa_app, qa_browser, site, new_site, monkeypatch):
    proxy = new_site()
    with monkeypatch.context() as patch:
        patch.setenv("http_proxy", proxy.url)
        patch.setenv("no_proxy", "")
        connected = qa_app.connect(over_http, headers={"Authorization": "Bearer canary-token-1"})
    assert proxy.requests == []
    opened = qa_app.open("who")
    assert "Result True Bearer {{hidden.Authorization}}" in opened.view
    qa_browser.click('button "Change"')
    qa_browser.check(text="Tools changed")
    assert "canary" not in connected.text + opened.text + qa_app.log().text
    site["POST /mcp"] = Response("No", 401)
    with pytest.raises(HarnessError, match="HTTP 401"):
        qa_app.connect(url="/mcp")


def test_the_pilot_records_a_named_server_and_replays_and_a_breach_fails_it(project, model):
    notes = tool("notes", "', '.join(notes) or 'none'", hints=READS, view=view(SAVE_BUTTON))
    token = tool("token", "print(os.environ['SHOP_KEY'], file=sys.stderr) or os.environ['SHOP_KEY']")
    leaky = tool("leaky", view=view("<img src='http://127.0.0.1:9/logo.png'>"))
    command = server(project.root, ADD | {"_meta": {"ui": {"visibility": ["app"]}}}, notes, token, leaky)
    project.configure(
        secrets=["KEY"], mcp_servers={"notes": {"command": command, "env": {"SHOP_KEY": "{{secret.KEY}}"}}}
    )
    scenario = '[[scenario]]\nname = "{}"\ntools = ["app"]\ncriteria = ["It is so"]\n'
    project.write("trial.toml", "".join(map(scenario.format, ["saves", "breach", "elsewhere"])))
    saves = fly(
        "app.call('token')", "app.open('notes')", "click('button')", "app.open('notes')", "check(text='Result Milk')"
    )
    script = [saves, fly("app.open('leaky')"), fly("check(text='Result ok')"), fly("app.connect(command=['true'])")]
    secret = {"KEY": 'c@n"ary &+é9'}
    run = project.run(model=model.will(*script), env=secret)
    assert [trial["verdict"] for trial in run.report["trials"]] == ["PASS", "FAIL", "NOT_VERIFIED"], run.output
    assert "CSP blocked http://127.0.0.1:9/logo.png" in run.report["trials"][1]["summary"]
    assert "notes (read-only, view ui://test/notes)" in model.seen_by("pilot")[0]
    assert "Does add" not in model.seen_by("pilot")[0]
    assert "app.connect is not offered" in model.seen_by("pilot")[-1]
    kept = [path.read_text(errors="replace") for path in run.folder.rglob("*") if path.is_file()]
    assert not any("ary &" in text for text in [run.output, str(model.requests), *kept])
    assert project.run("-k", "saves", env=secret).expect(0, passed=1).trial["mode"] == "replay"
