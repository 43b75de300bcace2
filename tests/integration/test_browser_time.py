"""Time in which a page only waits is skipped, and neither the page nor its server can tell from what happens."""

import time

import pytest
from support.servers import Response

from pytest_agentqa import Settings, StepFailed

SKIPPED = "const wasSkipped = () => performance.now() - (Date.now() - performance.timeOrigin) > 500;"


@pytest.fixture
def patient(agentqa_trial):
    """A step that sat through its wait would be given up, with another message."""
    agentqa_trial.trial.bench.settings = Settings(wait=600, step_timeout=30)


def test_timers_and_animations_keep_their_order(site, qa_browser, patient):
    site["/"] = f"""<h1>Oven</h1><p id=log>Log:</p><div id=box>Tray</div><button onclick=bake()>Bake</button>
        <button id=later>Later</button><button onclick=slide()>Slide</button><script>{SKIPPED}
        const say = (word) => log.append(` ${{word}}`);
        function bake() {{
          let ticks = 0;
          const ticking = setInterval(() => ++ticks === 2 && (say("ticked"), clearInterval(ticking)), 7000);
          const cancelled = setTimeout(say, 15000, "cancelled");
          setTimeout(() => (say("first"), clearTimeout(cancelled), setTimeout(say, 900, "third")), 900);
          setTimeout(say, 1400, "second");
          box.animate({{opacity: [1, 0.5]}}, 40000).finished.then(() => say("faded"));
          setTimeout(() => {{
            say(wasSkipped() ? "skipped" : "waited");
            const since = performance.now();
            later.onclick = (event) => event.timeStamp >= since && say("clicked");
          }}, 90000) }}
        function slide() {{
          const began = performance.now(), animation = box.animate({{opacity: [0.5, 1]}}, 300);
          animation.startTime = began;
          requestAnimationFrame(function step(now) {{
            box.style.marginLeft = `${{(now - began) / 10}}px`;
            if (now < began + 900) requestAnimationFrame(step);
            else say(animation.playState) }}) }}</script>"""
    qa_browser.open("/")
    qa_browser.click('button "Bake"')
    qa_browser.check(text="Log: first second third ticked faded skipped")
    qa_browser.click('button "Later"')
    assert "clicked finished" in qa_browser.click('button "Slide"').observed


def test_what_shows_briefly_is_seen_and_what_reads_the_date_still_waits(site, qa_browser):
    site["/"] = """<h1>Notes</h1><style>.toast { position: fixed; top: 0; opacity: 0; animation: show 900ms }
        @keyframes show { 30%, 70% { opacity: 1 } }</style><button onclick=save()>Save</button>
        <input aria-label=Search oninput=search()><p id=found></p><script>
        function save() {
          const toast = Object.assign(document.createElement("div"), {className: "toast", textContent: "Saved it"});
          document.body.append(toast); setTimeout(() => toast.remove(), 900) }
        function search() {
          const due = Date.now() + 400, began = performance.now();
          (function expire() {
            if (Date.now() < due) return setTimeout(expire, due - Date.now());
            found.textContent = `Searched ${performance.now() - began < 2500 ? "in time" : "much later"}` })() }
        </script>"""
    qa_browser.open("/")
    qa_browser.click('button "Save"')
    qa_browser.check(message="notice")
    assert "Searched in time" in qa_browser.fill("textbox", "milk").observed


@pytest.mark.parametrize("asking", ["fetch('/result')", "location.assign('/result')"])
def test_the_server_gets_the_time_that_the_page_gives_it(site, qa_browser, asking):
    times = []
    site["POST /job"] = site["/result"] = lambda request: times.append(time.monotonic()) or "<h1>Done</h1>"
    site["/"] = f"""<h1>Jobs</h1><button onclick="fetch('/job', {{method: 'POST'}})
        .then(() => setTimeout(() => setTimeout(() => {asking}, 300), 300))">Run</button>"""
    qa_browser.open("/")
    qa_browser.click('button "Run"')
    assert times[1] - times[0] > 0.58


def test_time_is_real_while_a_script_loads_and_skipped_afterwards(site, qa_browser):
    script = Response("window.arrived = true", headers={"Content-Type": "text/javascript"})
    site["/late.js"] = lambda request: time.sleep(0.1) or script
    site["/"] = f"""<h1>Oven</h1><p id=out></p><button onclick=bake()>Bake</button><script>{SKIPPED}
        function bake() {{
          document.head.append(Object.assign(document.createElement("script"), {{src: "/late.js"}}));
          const finish = (had) => (out.textContent = `${{had}} ${{wasSkipped() ? "skipped" : "waited"}}`);
          setTimeout(() => setTimeout(finish, 1000, window.arrived ? "loaded" : "early"), 1000) }}</script>"""
    qa_browser.open("/")
    assert "loaded skipped" in qa_browser.click('button "Bake"').observed


def test_a_page_at_rest_fails_at_once_and_no_other_does(site, qa_browser, patient):
    site["/slow.svg"] = lambda request: time.sleep(1.2) or Response("", status=404)
    site["/"] = """<h1>Lab</h1><p id=out></p><button onclick=byWorker()>Worker</button>
        <button onclick=byDate()>Date</button><button onclick=byImage()>Image</button><script>
        const say = (text) => (out.textContent = text);
        function byDate() {
          const due = Date.now() + 1200, ticking = setInterval(() => Date.now() > due && (say("Due"), clearInterval(ticking)), 400) }
        const byImage = () => Object.assign(new Image(), {onerror: () => say("Answered"), src: "/slow.svg"});
        const byWorker = () => (new Worker(URL.createObjectURL(new Blob(["setTimeout(postMessage, 1200, 0)"]))).onmessage = () => say("Worked"));
        </script>"""
    qa_browser.open("/")
    with pytest.raises(StepFailed, match="Nothing matches"):
        qa_browser.click('button "Missing"')
    with pytest.raises(StepFailed, match="Nowhere") as failure:
        qa_browser.check(text="Nowhere")
    assert "given up" not in str(failure.value)
    for button, text in {"Date": "Due", "Image": "Answered", "Worker": "Worked"}.items():
        qa_browser.click(f'button "{button}"')
        qa_browser.check(text=text)


def test_real_time_skips_nothing(site, qa_browser, agentqa_trial):
    agentqa_trial.trial.bench.settings = Settings(real_time=True)
    site["/"] = f"""<script>{SKIPPED}</script><h1>Oven</h1>
        <button onclick="setTimeout(() => this.after(wasSkipped() ? 'skipped' : 'waited'), 600)">Bake</button>"""
    qa_browser.open("/")
    assert "waited" in qa_browser.click('button "Bake"').observed
