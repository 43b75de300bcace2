"""What a browser receipt says of how the app behaved: refusals, redirects and writes."""

from support.servers import Response, redirect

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
