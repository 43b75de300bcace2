"""A page's time, and its requests, as a trial's author sets them."""

import shutil
from pathlib import Path

from support.model import fly, text_of
from support.servers import Response

PROJECT = Path(__file__).parents[1] / "projects" / "clock_and_mocks"
CLOCK = """<h1>Offer</h1><p id=day></p><p id=state>Open</p><button>Search</button><script>
const tick = () => (day.textContent = `It is ${new Date().toLocaleString("sv").slice(0, 13)} h`);
tick(), setInterval(tick, 5000), setTimeout(() => (state.textContent = "Expired"), 15 * 60_000);
document.querySelector("button").onclick = () => setTimeout(() => document.body.append("Found late"), 600);
</script>"""
SHOP = """<h1>Till</h1><p id=said></p><p>Orders: COUNT</p><button id=pay>Pay</button><button id=map>Map</button><a href="OTHER/">Away</a><script>
const say = (text) => (said.textContent = text);
pay.onclick = () => fetch("/api/pay", { method: "POST" })
  .then(async (answer) => answer.ok ? (await fetch("/api/THEN", { method: "POST" }), say("Paid")) : say(`Payment is down (${answer.status})`), () => say("You are offline"));
map.onclick = () => fetch("OTHER/places?near=1", { method: "POST", headers: { "x-key": "1" } }).then((answer) => answer.json()).then((found) => say(found.name));
</script>"""


def pilot(request):
    told = text_of(request)
    if "is down" in told.partition("Criteria")[2].partition("The author")[0]:
        return fly("click('button \"Pay\"')", "check(text='Payment is down')")
    if "an order more" in told:
        return fly("click('button \"Pay\"')", "reload()", "check(text='Orders: 1')")
    if "has expired" in told:
        return fly("clock.advance(minutes=20)", "check(text='Expired')", "check(text='It is 2031-01-31')")
    return fly("click('button \"Pay\"')", "check(text='Paid')")


def test_the_clock_and_mocks_live_and_replayed(project, site, new_site, model):
    shutil.copytree(PROJECT, project.root, dirs_exist_ok=True)
    orders, other = [], new_site()
    project.configure(url=site.url, trace="off", rehearse=False, wait=2)
    site["/offer"] = CLOCK
    site["/"] = lambda request: (
        SHOP.replace("OTHER", other.url)
        .replace("COUNT", str(len(orders)))
        .replace("THEN", request.query.get("then", "seen"))
    )
    site["POST /api/orders"] = lambda request: orders.append(1) or Response()
    model.pilot = [pilot] * 8
    run = project.run(model=model, env={"OTHER": other.url}).expect(0, passed=7, xfailed=2)
    trials = {trial["id"].partition("::")[2]: trial for trial in run.report["trials"]}
    assert "rests on POST /api/pay, which a mock accepted, so nothing was saved" in trials["pretended"]["summary"]
    assert 'never made the mocked request "POST /api/payment"' in trials["test_a_mock_that_is_never_used"]["summary"]
    assert trials["down"]["details"]["mocks"] == [{"request": "POST /api/pay", "answer": "status 503", "times": 1}]
    assert "Mocked: POST /api/pay got status 503" in (run.folder / "report.html").read_text()
    assert [request.path for request in site.writes].count("/api/pay") == 1, "only the one after `times` ran out"
    assert other.requests == []

    orders.clear()
    project.run("trial.toml", "-k", "not pretended").expect(0, passed=3)
