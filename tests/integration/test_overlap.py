"""By default, replays that only read run at once, and that never changes what the app is sent or what a trial proves."""

import json
import os
import re
import signal
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from anyio.from_thread import start_blocking_portal
from support.dataset_helpers import results
from support.model import act, fly, submit, text_of
from support.servers import Response, redirect

# A trial has a folder from when it is prepared.
NOTE_EARLY_STARTS = """
def pytest_runtest_logstart(nodeid):
    import pathlib
    name = nodeid.partition("::")[2]
    newest = max(pathlib.Path("../runs").glob("*.log"), key=lambda log: int(log.stem)).with_suffix("")
    if any(newest.glob(f"trials/*{name}*")):
        print(f"\\nstarted early: {name}")
"""
GREETS = """check('heading "Hello"')"""


def started_early(run):
    return re.findall(r"started early: (\S+)", run.output)


def attempts(trial):
    return 1 + len(trial["details"].get("earlier_attempts", ()))


def record(project, site, model, steps, keys=None, passed=None):
    """`steps` and `keys` are by trial. Each begins at the page of its own name."""
    project.configure(url=site.url, trace="off", jobs=None)
    project.write("conftest.py", NOTE_EARLY_STARTS)
    scenario = '[[scenario]]\nname = "{0}"\nstarting_url = "/{0}"\ncriteria = ["case-{0} works"]\n{1}\n'
    project.write("trial.toml", "".join(scenario.format(name, (keys or {}).get(name, "")) for name in steps))

    def pilot(request):
        if any(message["role"] == "assistant" for message in request["messages"]):
            return submit()
        return fly(*steps[re.search(r"case-(\w+)", text_of(request))[1]])

    run = project.run(model=model.will(*[pilot] * 2 * len(steps))).expect(0, passed=passed or len(steps))
    assert not started_early(run)
    site.requests.clear()


def record_requests(project, site, model, names):
    """Trials that need no browser."""
    for name in names:
        site[f"/{name}"] = {"name": name}
    steps = {name: [f"http.request('GET', '/{name}')", f"http.check(json={{'name': '{name}'}})"] for name in names}
    record(project, site, model, steps, dict.fromkeys(names, 'tools = ["http"]'))


@pytest.fixture
def socket_server():
    """Its address, and the messages that it has heard."""
    heard = []

    async def listen(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        async for message in socket:
            heard.append(message.data)
        return socket

    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(portal.call(RawTestServer, listen)) as server,
    ):
        yield f"ws://127.0.0.1:{server.port}/live", heard


def test_only_neighbours_that_only_read_run_at_once(project, site, model, socket_server):
    hello = "<h1>Hello</h1>"
    site["/done"] = site["/t1"] = site["/t2"] = site["/t4"] = site["/t5"] = site["/t9"] = site["/bye"] = hello
    site["/t3"] = "<form method=post action=/save><button>Save</button></form>"
    site["POST /save"] = redirect("/done")
    site["/t6"] = "<a href=/bye>Log out</a>"
    site["/t7"] = "<a href=/like>Like</a>"
    site["/like"] = redirect("/done")
    site["/t8"] = f"""<script>const live = new WebSocket("{socket_server[0]}");
        live.onopen = () => {{ live.send("joined"); document.write("{hello}"); document.close() }}</script>"""
    steps = {f"t{number}": [GREETS] for number in range(1, 10)}
    steps |= {"t3": ["click('button')", GREETS]}
    steps |= {"t6": ["""click('link "Log out"')""", GREETS], "t7": ["""click('link "Like"')""", GREETS]}
    record(project, site, model, steps)

    together = threading.Barrier(2, timeout=30)
    site["/t1"] = site["/t2"] = lambda request: (together.wait(), hello)[1]
    run = project.run().expect(0, passed=9)
    assert started_early(run) == ["t2", "t5"]
    assert [attempts(trial) for trial in results(run).values()] == [1] * 9
    paths = [request.path for request in site.requests]
    assert max(map(paths.index, ["/t1", "/t2"])) < paths.index("/save") < min(map(paths.index, ["/t4", "/t5"]))


def test_a_new_write_is_sent_once_and_later_replays_see_it(project, site, model, socket_server):
    address, heard = socket_server
    site["/t1"] = site["/t2"] = site["/t3"] = "<h1>Hello</h1>"
    record(project, site, model, {name: [GREETS] for name in ("t1", "t2", "t3")})

    project.configure(wait=5)
    site["/worker.js"] = Response(
        "fetch('/from-worker', {method: 'POST'}).then(() => postMessage(''))",
        headers={"Content-Type": "text/javascript"},
    )
    site["/items/1/delete"] = {}
    site["/frame"] = "<script>fetch('/from-frame', {method: 'POST'}).then(() => parent.sent())</script>"
    site["/t2"] = f"""<h1></h1><script>
        let left = 5;
        const live = new WebSocket("{address}");
        function sent() {{ if (!--left) document.querySelector("h1").textContent = "Hello" }}
        live.onopen = () => sent(live.send("joined"));
        navigator.sendBeacon("/from-beacon");
        fetch("/from-page", {{method: "POST"}}).then(sent);
        fetch("/items/1/delete").then(sent);
        new Worker("/worker.js").onmessage = sent;
    </script><iframe src=/frame></iframe>"""
    site["/t3"] = lambda request: "<h1>Gone</h1>" if site.writes else "<h1>Hello</h1>"
    run = project.run("--agent-qa-strict").expect(1, passed=2, failed=1)

    sent = Counter(request.path for request in site.requests if request.path.startswith(("/from-", "/items")))
    assert sent == dict.fromkeys(["/from-worker", "/from-frame", "/from-beacon", "/from-page", "/items/1/delete"], 1)
    assert heard == ["joined"]
    _, writer, later = results(run).values()
    assert (attempts(writer), writer["verdict"], writer["flaky"]) == (2, "PASS", False)
    assert "It ran again alone, since" in run.output
    assert (later["verdict"], attempts(later)) == ("FAIL", 1)


def test_a_failure_runs_again_alone_and_is_not_hidden(project, site, model):
    names = ["t1", "t2", "t3", "t4"]
    record_requests(project, site, model, names)

    site["/t1"] = lambda request: {"name": "t1" if any(project.root.parent.rglob("*-attempt-2")) else "wrong"}
    run = project.run("--agent-qa-strict", "-v").expect(0, passed=4)
    flaky = results(run)["t1"]
    assert flaky["flaky"] and "FLAKY" in run.output and "it failed beside other replays" in run.output
    (folder,) = flaky["details"]["earlier_attempts"]
    assert json.loads((run.folder / folder / "result.json").read_text())["verdict"] == "FAIL"
    assert not started_early(run), "After a flake, the rest run one at a time."
    assert project.agentqa("verify", run.folder).returncode == 0

    site["/t1"] = {"name": "wrong"}
    run = project.run("--agent-qa-retries=1").expect(1, failed=1, passed=3)
    assert [attempts(trial) for trial in results(run).values()] == [3, 1, 1, 1]
    assert started_early(run) == ["t3", "t4"]

    run = project.run("-x").expect(1, failed=1)
    assert (attempts(run.trial), len(run.report["not_started"])) == (2, 3)


@pytest.mark.slow
def test_what_may_depend_on_its_turn_runs_alone(project, site, model):
    record_requests(project, site, model, ["t1", "t2"])
    assert started_early(project.run().expect(0, passed=2)) == ["t2"]
    for option in ("--agent-qa-jobs=1", "--pdb"):
        assert not started_early(project.run(option).expect(0, passed=2)), option
    for code in (
        "import pytest\n@pytest.fixture(autouse=True)\ndef seed(): pass",
        "def pytest_runtest_setup(): pass",
        "def pytest_agentqa_after_trial(): pass",
        "def pytest_itemcollected(item): item.add_marker('timeout')\n"
        "def pytest_configure(config): config.addinivalue_line('markers', 'timeout')",
    ):
        project.write("conftest.py", NOTE_EARLY_STARTS + code)
        assert not started_early(project.run().expect(0, passed=2)), code

    project.write("conftest.py", NOTE_EARLY_STARTS)
    project.write("test_between.py", "def test_between(): pass")
    assert not started_early(project.run("trial.toml::t1", "test_between.py", "trial.toml::t2").expect(0, passed=3))


@pytest.mark.slow
def test_workers_that_outlive_their_page_are_held_back_too(project, site, model):
    site["/t1"] = site["/t2"] = "<h1>Hello</h1>"
    record(project, site, model, {name: [GREETS] for name in ("t1", "t2")})

    project.configure(wait=5)
    script = {"Content-Type": "text/javascript"}
    post = "fetch('/from-{}', {{method: 'POST'}}).catch(() => {{}})"
    site["/shared.js"] = Response(
        f"onconnect = ({{ports}}) => {post.format('shared')}.then(() => ports[0].postMessage(''))", headers=script
    )
    site["/service.js"] = Response(f"oninstall = (event) => event.waitUntil({post.format('service')})", headers=script)
    site["/t1"] = """<h1></h1><script>
        navigator.serviceWorker.register("/service.js");
        const shared = new Promise((answered) => (new SharedWorker("/shared.js").port.onmessage = answered));
        Promise.all([shared, navigator.serviceWorker.ready]).then(() => (document.querySelector("h1").textContent = "Hello"));
    </script>"""
    run = project.run().expect(0, passed=2)
    assert sorted(request.path for request in site.writes) == ["/from-service", "/from-shared"]
    assert attempts(results(run)["t1"]) == 2


@pytest.mark.slow
def test_a_trial_that_comes_to_log_out_does_not_end_the_session_of_others(project, site, model):
    sessions = set()

    def log_in(request):
        sessions.add(session := f"session={len(site.requests)}-of-ada-lovelace")
        return Response(headers={"Set-Cookie": session})

    def private(page):
        return lambda request: page if request.headers.get("Cookie") in sessions else Response("Who?", 401)

    site["POST /login"] = log_in
    site["/logout"] = lambda request: (sessions.clear(), {})[1]
    site["/"] = site["/t1"] = site["/t2"] = site["/t3"] = private("<h1>Hello</h1>")
    project.configure(personas={"ada": {"request": "POST /login"}})
    names = ("t1", "t2", "t3")
    record(project, site, model, {name: [GREETS] for name in names}, dict.fromkeys(names, 'login_persona = "ada"'))

    site["/t1"] = private("<h1>Hello</h1><script>fetch('/logout')</script>")
    run = project.run().expect(0, passed=3)
    assert [(attempts(trial), trial["flaky"]) for trial in results(run).values()] == [
        (2, False),
        (1, False),
        (1, False),
    ]
    assert [request.path for request in site.requests if "log" in request.path] == ["/login", "/logout", "/login"]


def test_rows_run_at_once_beside_the_usual_plugins(project, site, model):
    site["/word"] = lambda request: {"word": request.query["is"]}
    steps = ["http.request('GET', '/word?is={{word}}')", "http.check(json={'word': '{{word}}'})"]
    keys = 'tools = ["http"]\ntasks = ["Ask for {{word}}"]\nexamples = [{word = "alpha"}, {word = "bravo"}]'
    record(project, site, model, {"row": steps}, {"row": keys}, passed=2)

    together = threading.Barrier(2, timeout=30)
    site["/word"] = lambda request: (together.wait(), {"word": request.query["is"]})[1]
    plugins = ("-p", "django", "-p", "playwright", "-p", "asyncio", "-p", "xdist", "-p", "rerunfailures")
    project.run(*plugins).expect(0, passed=2)


@pytest.mark.slow
def test_a_failure_that_ended_ahead_of_its_turn_is_kept_too(project, site, model):
    record_requests(project, site, model, ["t1", "t2"])
    runs = project.root.parent / "runs"

    def second_fails_first(request):
        if any(runs.glob("2/trials/*-attempt-2")):
            return {"name": request.path[1:]}
        while request.path == "/t1" and "failed" not in "".join(map(Path.read_text, runs.glob("2/*/*t2*/*.jsonl"))):
            time.sleep(0.05)
        return {"name": "wrong"}

    site["/t1"] = site["/t2"] = second_fails_first
    run = project.run().expect(0, passed=2)
    assert [(attempts(trial), trial["flaky"]) for trial in results(run).values()] == [(2, True)] * 2


@pytest.mark.slow
def test_ctrl_c_ends_those_that_began_early(project, site, model):
    record_requests(project, site, model, ["t1", "t2", "t3"])
    project.write("conftest.py", "import os\nopen('../pid', 'w').write(str(os.getpid()))")
    ended = threading.Event()

    def interrupt(request):
        os.kill(int((project.root.parent / "pid").read_text()), signal.SIGINT)
        ended.wait(60)

    site["/t1"], site["/t2"] = lambda request: ended.wait(60), interrupt
    run = project.run()
    ended.set()
    assert (run.status, run.trial["stopped"], len(run.report["not_started"])) == (2, True, 2), run.output


@pytest.mark.slow
def test_a_replay_is_healed_only_when_it_is_alone(project, site, model):
    page = "<h1></h1><button onclick=\"document.querySelector('h1').textContent = 'Hello'\">{}</button>"
    site["/t1"], site["/t2"] = page.format("Greet"), "<h1>Hello</h1>"
    steps = {"t1": ["""click('button "Greet"')""", GREETS], "t2": [GREETS]}
    record(project, site, model, steps, {"t1": """tasks = ["Press 'Greet'"]"""})

    project.configure(rehearse=True)
    site["/t1"] = page.format("Wave")
    repair = [*act("""click('button "Wave"')"""), ("resume", {"at": 3})]
    healed = results(project.run(model=model.will(repair)).expect(0, passed=2))["t1"]
    assert (healed["mode"], healed["flaky"], attempts(healed)) == ("healed", False, 2)
    assert "Wave" in project.recordings[0].read_text()
