"""What a browser receipt says of how the app behaved: refusals, redirects and writes."""

import pytest
from support.pdfs import BILL
from support.servers import Response, redirect

from pytest_agentqa import Settings, StepFailed

SCRIPT = {"Content-Type": "text/javascript"}


def hang_up(request):
    raise ConnectionResetError


def test_every_refused_or_unusable_request_of_the_app_is_listed(site, qa_browser):
    photos = [f"/photo{number}.png" for number in range(15)]
    site["/fallback.css"] = site["/fallback.png"] = site["/login"] = "<h1>Shop</h1>"
    site["/reset"] = hang_up
    site["/expired"] = site["POST /save"] = redirect("/login")
    site["POST /pay"] = Response(status=402)
    site["/"] = f"""<link rel=stylesheet href=/a.css><link rel=stylesheet href=/fallback.css><script src=/a.js></script>
        <link rel=icon href=/brand.png><link rel=manifest href=/site.json><img src=/favicon-32.png><img src=/fallback.png>
        {"".join(f"<img src={photo}>" for photo in photos)}<iframe src=/frame></iframe><h1>Shop</h1><script>
        for (const path of ["/api?q=1", "/reset", "/expired", "/a.js.map"]) fetch(path).catch(() => {{}});
        for (const path of ["/pay", "/save"]) fetch(path, {{method: "POST"}});
        const stop = new AbortController(); fetch("/dropped", stop).catch(() => {{}}); stop.abort()</script>"""
    receipt = qa_browser.open("/")
    assert set(receipt.refusals) == {
        *(f"404 from GET {path}" for path in ["/a.css", "/a.js", "/frame", "/api", *photos]),
        "402 from POST /pay",
        "an HTML page from GET /fallback.css",
        "an HTML page from GET /fallback.png",
        "no usable answer from GET /reset",
        "a redirect to the page /login from GET /expired",
        "a redirect to the page /login from POST /save",
    }
    assert {write.path: write.status for write in receipt.writes} == {"/pay": 402, "/save": 303}
    assert (receipt.ending, receipt.redirected_to, receipt.only_looked) == ("", "", True)
    assert qa_browser.open("/gone").ending == "status 404"
    assert qa_browser.check(text="Not found").ending == ""
    site["/"], site["/empty"] = "<a href=/empty>Go</a>", Response(status=403)
    qa_browser.open("/")
    assert qa_browser.click("link").ending == "status 403"


def test_a_step_that_was_sent_on_says_where_to(site, qa_browser):
    site["/"] = site["/docs/"] = site["/login"] = """<h1>Home</h1><a href=/docs>Docs</a> <a href=/account>Account</a>
        <a href=/admin onclick="history.pushState(0, '', '/#/denied?from=admin'); return false">Admin</a>
        <a href=/help onclick="return false">Help</a><form method=post action=/><button>Save</button></form>"""
    site["/docs"] = redirect("/docs/")
    site["/account"] = redirect("/login?next=/account")
    site["/scripted"] = "<script>location.replace('/login')</script>"
    site["POST /"] = redirect("/")
    opened = {path: qa_browser.open(path).redirected_to for path in ("/docs", "/account", "/scripted", "/#/cart")}
    assert opened == {"/docs": "", "/account": "/login", "/scripted": "/login", "/#/cart": ""}
    clicked = {name: qa_browser.click(f'link "{name}"').redirected_to for name in ("Docs", "Account", "Admin", "Help")}
    assert clicked == {"Docs": "", "Account": "/login", "Admin": "/#/denied", "Help": ""}
    saved = qa_browser.click('button "Save"')
    assert (saved.redirected_to, saved.only_looked) == ("/", False)
    assert qa_browser.reload().redirected_to == ""
    site["/"] = redirect("/login")
    assert qa_browser.reload().redirected_to == "/login"


def sent(receipt):
    return [(write.path, write.status) for write in receipt.writes]


def test_a_write_counts_once_however_it_travels(site, qa_browser):
    site["/"] = """<p id=out></p><button onclick="fetch('/pay', {method: 'POST'})">Pay</button>
        <button onclick="fetch('/twice', {method: 'POST'})">Twice</button>
        <button onclick="fetch('/moved', {method: 'POST'})">Moved</button>
        <button onclick="navigator.sendBeacon('/like', '1')">Like</button>
        <button onclick="fetch('/kept', {method: 'POST', keepalive: true}); location = '/'">Leave</button>
        <button onclick="navigator.serviceWorker.register('/worker.js')">Install</button>
        <script>navigator.serviceWorker.ready.then(() => out.append("Ready"))</script>"""
    site["/worker.js"] = Response(
        """onfetch = (event) => {
          if (event.request.url.endsWith("twice")) fetch(event.request.clone());
          event.respondWith(fetch(event.request)) }""",
        headers=SCRIPT,
    )
    site["POST /moved"] = Response(status=307, headers={"Location": "/moved/"})
    qa_browser.open("/")
    assert sent(qa_browser.click('button "Like"')) == [("/like", 200)]
    assert sent(qa_browser.click('button "Moved"')) == [("/moved", 200)]
    (kept,) = qa_browser.click('button "Leave"').writes
    assert not kept.broke
    qa_browser.click('button "Install"')
    qa_browser.check(text="Ready")
    qa_browser.reload()
    assert sent(qa_browser.click('button "Pay"')) == [("/pay", 200)]
    assert sent(qa_browser.click('button "Like"')) == [("/like", 200)]
    assert sent(qa_browser.click('button "Twice"')) == [("/twice", 200)] * 2


@pytest.mark.parametrize(("action", "get"), [("/", None), ("/save", Response(status=405)), ("/save", None)])
def test_reload_and_back_never_send_a_form_again(site, qa_browser, action, get):
    form = (
        f"<form method=post action={action}#form><input name=title><button>Save</button></form><a href=/help>Help</a>"
    )
    site["/"], site["/help"] = f"<h1>Notes</h1>{form}", "<h1>Help</h1>"
    site[f"POST {action}"] = lambda request: Response(
        f"<p>{request.form['title']}{form}", headers={"Cache-Control": "private"}
    )
    if get:
        site[f"GET {action}"] = get
    qa_browser.open("/")
    for leaves in (False, True):
        qa_browser.fill("textbox", "Milk")
        qa_browser.click("button")
        if leaves:
            qa_browser.click("link")
        receipt = qa_browser.back() if leaves else qa_browser.reload()
        assert (receipt.url, receipt.writes, receipt.refusals, receipt.ending) == ("/", (), (), "")
        assert "Notes" in receipt.view and "Milk" not in receipt.view
    assert len(site.writes) == 2


def test_what_the_browser_restores_in_a_form_is_only_own_input(site, qa_browser):
    site["/"], site["/help"] = "<input name=title><a href=/help>Help</a>", "<h1>Help</h1>"
    qa_browser.open("/")
    qa_browser.fill("textbox", "Milk")
    qa_browser.click("link")
    qa_browser.back()
    assert qa_browser.check("textbox", value="Milk").check.own_input
    qa_browser.reload()
    qa_browser.check("textbox", value="")


def test_a_download_is_checked_by_its_text_or_not_at_all(site, qa_browser, agentqa_trial):
    site["/"] = """<h1>Bills</h1><a href=/bill.pdf target=_blank>View</a> <a href=/bills.zip download>All</a>
        <button onclick="window.open().location = '/bill.pdf'">Print</button><a href=/long.txt download>Log</a>"""
    site["/bill.pdf"] = Response(BILL, headers={"Content-Type": "application/pdf", "Content-Disposition": "attachment"})
    site["/bills.zip"] = Response(b"PK\3\4\0\xff", headers={"Content-Type": "application/zip"})
    site["/long.txt"] = Response("start " + "x" * 1_000_000 + " Error", headers={"Content-Type": "text/plain"})
    qa_browser.open("/")
    agentqa_trial.trial.bench.settings = Settings(wait=0.1)
    for control in ('link "View"', "button"):
        qa_browser.click(control)
        qa_browser.check('download "bill.pdf"', text="Invoice total 84.00", absent="Overdue")
        qa_browser.check('heading "Bills"')
    for check in ({"absent": "Invoice"}, {"absent": True}, {"text": "Invoice", "absent": True}):
        with pytest.raises(StepFailed):
            qa_browser.check('download "bill.pdf"', **check)
    for link in ('link "All"', 'link "Log"'):
        qa_browser.click(link)
        qa_browser.check("download")
        for check in ({"absent": "Error"}, {"text": "Error"}):
            with pytest.raises(StepFailed, match="can't be checked"):
                qa_browser.check("download", **check)
    qa_browser.check("download", text="start")
