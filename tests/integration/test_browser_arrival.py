"""A check is about a page that has arrived: not a preview, half of an answer, or a list that never loaded."""

import threading
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as SocketServer
from anyio.from_thread import start_blocking_portal
from support.servers import Response

from pytest_agentqa import Settings, StepFailed
from pytest_agentqa.tools.browser import session

WORDS = ["Your", "order", "is", "late.", "Traceback"]
EVENTS = {"Content-Type": "text/event-stream"}
ORDERS = """<nav><ul><li>Home</ul></nav><h1>Orders</h1><ul id=list></ul><button onclick=load()>Refresh</button><script>
    const load = () => fetch("/api/rows").then((reply) => reply.json()).then((rows) => {
      list.innerHTML = rows.map((row) => `<li>${row}`).join("") }).catch(() => {});
    load(); fetch("/api/me"); fetch("/api/banner")</script>"""


@pytest.fixture
def impatient(agentqa_trial, monkeypatch):
    monkeypatch.setattr(session, "SETTLE_SECONDS", 0.2)
    agentqa_trial.trial.bench.settings = Settings(wait=0.2)


@pytest.fixture
def released():
    event = threading.Event()
    yield event
    event.set()


def slowly(template):
    for word in WORDS:
        yield template.format(word)
        time.sleep(0.1)


@pytest.fixture
def socket_url():
    async def answer(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.receive()
        for word in WORDS[-3:]:
            await socket.send_str(f"{word} ")
            time.sleep(0.2)
        await socket.close()
        return socket

    app = web.Application()
    app.router.add_get("/", answer)
    server = SocketServer(app)
    with start_blocking_portal() as portal:
        portal.call(server.start_server)
        yield f"ws://127.0.0.1:{server.port}/"
        portal.call(server.close)


def test_an_absence_waits_for_a_streamed_answer(site, qa_browser, agentqa_trial, socket_url):
    site["POST /ask"] = lambda request: Response(slowly("{} "), headers=EVENTS)
    site["/answer"] = lambda request: Response(slowly("data: {} \n\n"), headers=EVENTS)
    site["/"] = f"""<h1>Helper</h1><div role=log id=out></div><script>
        async function byReader() {{
          const reader = (await fetch("/ask", {{method: "POST"}})).body.pipeThrough(new TextDecoderStream()).getReader();
          for (let part; !(part = await reader.read()).done; ) out.append(part.value) }}
        function byEvents() {{
          const source = new EventSource("/answer");
          source.onmessage = (event) => out.append(event.data); source.onerror = () => source.close() }}
        function bySocket() {{
          const socket = new WebSocket("{socket_url}");
          socket.onopen = () => socket.send("ask"); socket.onmessage = (event) => out.append(event.data) }}</script>
        <button onclick=byReader()>Reader</button><button onclick=byEvents()>Events</button><button onclick=bySocket()>Socket</button>"""
    agentqa_trial.trial.bench.settings = Settings(wait=0.6)
    for name in ("Reader", "Events", "Socket"):
        qa_browser.open("/")
        qa_browser.click(f'button "{name}"')
        with pytest.raises(StepFailed, match=r"instead.*Traceback"):
            qa_browser.check(text="Helper", absent="Traceback")


def test_subscriptions_long_polls_and_unread_answers_fail_no_check(site, qa_browser, impatient, released):
    def standing():
        yield "data: hello\n\n"
        released.wait(30)

    site["/feed"] = lambda request: Response(standing(), headers=EVENTS)
    site["/poll"] = site["/next"] = lambda request: released.wait(30)
    site["POST /save"] = lambda request: Response(iter(["{}"]))
    site["/worker.js"] = Response("//", headers={"Content-Type": "text/javascript"})
    site[
        "/"
    ] = """<h1>Orders</h1><ul><li>Alice</ul><script>fetch("/poll"); fetch("/next"); new SharedWorker("/worker.js")</script>
        <button onclick="new EventSource('/feed')">Follow</button><button onclick="fetch('/save', {method: 'POST'})">Save</button>"""
    qa_browser.open("/")
    qa_browser.check(text="Alice", absent="Bob")
    for name in ("Save", "Follow"):
        qa_browser.click(f'button "{name}"')
        qa_browser.check("listitem", count=1)


def test_no_check_holds_on_what_a_pending_request_will_replace(site, qa_browser, impatient, released):
    site["/api/rows"] = ["Alice"]
    site["/"] = ORDERS
    qa_browser.open("/")
    site["/api/rows"] = lambda request: time.sleep(0.7) or ["Bob"]
    qa_browser.click("button")
    with pytest.raises(StepFailed, match="Bob"):
        qa_browser.check("listitem", text="Alice")
    site["/api/rows"] = lambda request: released.wait(30)
    qa_browser.click("button")
    with pytest.raises(StepFailed, match=r"still loading.*GET /api/rows"):
        qa_browser.check("listitem", text="Bob")


def test_an_absence_does_not_hold_over_a_list_that_did_not_load(site, qa_browser):
    def hang_up(request):
        raise ConnectionResetError

    site["/"], site["/api/me"] = ORDERS, Response(status=401)
    for failure in (Response(status=401), Response(status=503), hang_up):
        site["/api/rows"] = failure
        qa_browser.open("/")
        with pytest.raises(StepFailed, match=r"did not get its data.*GET /api/"):
            qa_browser.check(text="Orders", absent="Bob")
    site["/api/rows"] = ["Alice"]
    qa_browser.click("button")
    qa_browser.check(text="Orders", absent="Bob")
    site["/api/rows"] = Response(status=403)
    qa_browser.click("button")
    with pytest.raises(StepFailed, match="403 from GET /api/rows"):
        qa_browser.check(text="Alice", absent="Bob")
    site["/api/rows"], site["/api/banner"] = [], {}
    qa_browser.reload()
    qa_browser.check(text="Orders", absent="Bob")
