"""A recording is red over each regression, and green over the harmless change that is nearest to it."""

import json

import pytest
from support.batches import Change, record_and_replay
from support.mcp_kit import page_tool
from support.model import fly, judge
from support.servers import Response, redirect


def page(html):
    return {"@/": f"<main><h1>Shop</h1>{html}</main>"}


def table(*rows, head="Who,Status,Amount,Refund"):
    cells = ("<tr><td>" + "<td>".join(row.split(",")) for row in rows)
    return page(f"<table><tr><th>{'<th>'.join(head.split(','))}{''.join(cells)}</table>")


def shown(words, before, after, criterion="Alice's order is as it should be"):
    return Change([f"check(text={words!r})"], before, after, criterion)


def api(check, before, after, criterion="Alice's order is as it should be", **more):
    steps = ["http.request('GET', '@/api')", f"http.check({check})"]
    return Change(steps, {"@/api": before}, {"@/api": after} | more, criterion, ("http",))


def image(colour, name="a.svg", size=40):
    drawing = f"<svg xmlns='http://www.w3.org/2000/svg' width='{size}' height='{size}'><circle cx='50%' cy='50%' r='40%' fill='{colour}'/></svg>"
    return page(f"<img alt=Lamp src={name}>") | {
        f"@/{name}": Response(drawing, headers={"Content-Type": "image/svg+xml"})
    }


def sends(*requests, then=""):
    calls = "".join("fetch('{1}', {{method: '{0}'}});".format(*each.split()) for each in requests)
    return page(f"<p id=out></p><button onclick=\"{calls} out.innerText = 'Placed'\">Pay</button>{then}")


def invites(field):
    send = (
        f"fetch('invite', {{method: 'POST', body: new URLSearchParams({{to: to.{field}}})}}); out.innerText = 'Placed'"
    )
    return page(f'<input id=to aria-label=To><p id=out></p><button onclick="{send}">Pay</button>')


def header(value):
    return Response("ok", headers={"X-Allow": value})


def cookie(name):
    return Response("ok", headers={"Set-Cookie": f"{name}=1; HttpOnly"})


def webmcp(answer):
    return page(page_tool("order", f"return {json.dumps(answer)}", readOnlyHint=True))


def look(style, words="Go"):
    return page(f"<input aria-label=Name><button style='{style}'>{words}</button>")


ORDERS = table("Alice,Paid,$10.00,$0.00", "Bob,Open,$20.00,$0.00")
TERMS = "<dl><dt>Amount due<dd>{}<dt>Refund<dd>{}</dl>".format
CARDS = "<div><div class=c><b>Alice</b><p>{}</p></div><div class=c><b>Bob</b><p>{}</p></div></div>".format
ROWS = [{"who": "Alice", "status": "paid"}, {"who": "Bob", "status": "open"}]
SWAPPED = [{"who": "Alice", "status": "open"}, {"who": "Bob", "status": "paid"}]
CSV = "who,amount,refund\nAlice,{},{}\n".format
PAY = ["click('button \"Pay\"')", "check(text='Placed')"]
UNLOCK = "<button onclick=\"fetch('unlock', {method: 'POST'})\">Unlock</button>"
IF_LOCKED = "click('button \"Unlock\"', optional=True)"
ACCEPTS = {"POST @/unlock": "{}", "POST @/pay": "{}"}
PHOTO = ["check('img \"Lamp\"')"]
LOOK = ["fill('textbox', 'Ada {{unique}}')", "check('button')", "screenshot()"]
BY_SIGHT = {"receipt": "r4", "quote": "screenshot taken", "covered": False, "effect": False}
OPINION = {"receipt": "r1", "quote": "Alice", "covered": False, "effect": False}
LOGIN = {"@/login": "<main><h1>Shop</h1><p>Paid</main>"}
REFUSED = {"POST @/pay": Response(status=422)}
ORDER_TOOL = ["webmcp.call('order')", "webmcp.check('paid')"]

TILE = "<div><div>{}</div><div>Open</div></div>".format
GRID = "<div style='display: grid; grid-template-columns: 1fr 1fr'><b>{}</b><b>{}</b><i>$10</i><i>$40</i></div>".format
BAR = "<progress value=75 max={}></progress>".format
NO_DELETE = ["check('heading')", "check('button \"Delete\"', absent=True)"]
INVITE = ["fill('textbox', 'a{{unique}}@example.com')", *PAY]

FORM = "<form><label>Email <input></label><p>{}</p><label>Name <input></label><p>{}</p></form>".format
CHARGE = "<dl><dt>Order total<dd>$72<dt>{}<dd>{}</dl>".format
LINES = "one\ntwo"
COMMENT = "<p style='white-space: {}'>one\ntwo".format
SOLD_OUT = ["check('button', enabled=False)"]
ADD = "<form method=post action=add><button {}>Add</button></form>".format
FETCH = "onclick=\"fetch('{}', {{method: 'POST'}}); return false\" aria-disabled=true".format
CANCEL = ["on_dialog(False)", "click('button')", "reload()", "check(text='Apollo')"]
DELETE = "<p>Apollo</p><button onclick=\"confirm('Sure?') {} fetch('gone', {{method: 'POST'}})\">Delete</button>".format
BACK_OUT = ["click('link \"Delete\"')", "click('link \"Cancel\"')", "check(text='Apollo')"]
SAVE = "<p id=out></p><dialog open id=box><button onclick=\"out.innerText = 'Placed'; {}\">Pay</button></dialog>".format
DENIED = ["http.request('GET', '@/api')", "http.check(403)"]
REMOVE = ["http.request('DELETE', '@/api/1')", "http.check([200, 404])"]


def kept_on_cancel(before, after):
    return Change(CANCEL, page(DELETE(before)), page(DELETE(after)), "Cancelling keeps the project")


def asks_first(script):
    return page("<p>Apollo</p><a href=sure>Delete</a>") | {"@/sure": f'<a href=./ onclick="{script}">Cancel</a>'}


def priced(*prices):
    cards = "".join(f"<li><h3>Lamp</h3><s>$99</s> <b>${price}</b>" for price in prices)
    return page(f"<ul>{cards}</ul>")


def cheapest_first(*prices):
    return Change(["check('listitem >> nth=1', text='$5')"], priced(5, 20, 60), priced(*prices), "Cheapest comes first")


def only_paid(row):
    rows = "Alice,Paid,$10.00,$0.00", "Bob,Paid,$20.00,$0.00"
    return Change(["check('row \"Alice\"')"], table(*rows), table(*rows, row), "It lists only paid orders")


def denied(body):
    before, after = (Response(json.dumps(answer), 403) for answer in ({"error": "No"}, body))
    return Change(DENIED, {"@/api": before}, {"@/api": after}, tools=("http",), judgment={"effect": False})


REGRESSIONS = {
    "only_write_skipped": (Change([IF_LOCKED, *PAY], sends(then=UNLOCK) | ACCEPTS, sends() | ACCEPTS), "was not sent"),
    "cancel_deletes": (kept_on_cancel("&&", ";"), "now sends POST"),
    "cancel_link_deletes": (
        Change(
            BACK_OUT,
            asks_first(""),
            asks_first(
                "navigator.sendBeacon('log'); event.preventDefault(); fetch('gone', {method: 'POST'}).then(() => location = href)"
            ),
            "Cancel keeps it",
        ),
        "now sends POST",
    ),
    "not_charged": (
        shown(
            "$72", page(CHARGE("Charged to card", "$72")), page(CHARGE("Charged to card", "$80")), "The charge falls"
        ),
        "Charged to card",
    ),
    "still_submits": (Change(SOLD_OUT, page(ADD("disabled")), page(ADD("aria-disabled=true"))), "submits its form"),
    "still_sends": (Change(SOLD_OUT, page(ADD("disabled")), page(ADD(FETCH("add")))), "a click sends POST"),
    "breaks_lost": (
        shown(LINES, page(COMMENT("pre-wrap")), page(COMMENT("normal")), "Lines are kept"),
        "on separate lines",
    ),
    "raw_key": (shown("Paid", page("<p>Paid<p>Free"), page("<p>Paid<p>basket.delivery_note")), "a message's key"),
    "out_of_order": (cheapest_first(5, 60, 20), "in ascending order"),
    "other_status": (only_paid("Cy,Open,$1.00,$0.00"), '"Paid" in every row'),
    "stays_open": (Change(PAY, page(SAVE("box.close()")), page(SAVE("")), "Paying closes it"), "stays open"),
    "refusal_leaks": (denied({"invoice": {"owner": "Ann", "total": 5, "street": "Mill"}}), "data in the refusal"),
    "delete_404": (Change(PAY, sends("DELETE o/1"), {"DELETE @/o/1": Response(status=404)}), "404 from DELETE"),
    "api_delete_404": (
        Change(REMOVE, {}, {"DELETE @/api/1": Response(status=404)}, tools=("http",), judgment={"effect": False}),
        "status 404",
    ),
    "longer_value": (shown("Paid", ORDERS, table("Alice,Partly Paid,$10.00,$0.00")), "as a whole value"),
    "other_row": (shown("Paid", ORDERS, table("Alice,Open,$10.00,$0.00", "Bob,Paid,$20.00,$0.00")), "row of"),
    "other_column": (shown("$10.00", ORDERS, table("Alice,Paid,$0.00,$10.00")), 'under "Amount"'),
    "other_term": (shown("$42", page(TERMS("$42", "$0")), page(TERMS("$0", "$42"))), 'under "Amount due"'),
    "other_card": (shown("Paid", page(CARDS("Paid", "Open")), page(CARDS("Open", "Paid"))), "row of"),
    "twice": (Change(["check(text='Milk', count=1)"], page("Milk"), page("Milk<br>Milk")), "Milk"),
    "json_row": (api("text='paid'", ROWS, SWAPPED), "row of"),
    "csv_column": (api("text='5'", Response(CSV(5, 7)), Response(CSV(7, 5))), 'under "amount"'),
    "tool_value": (
        Change(ORDER_TOOL, webmcp({"is": "paid"}), webmcp({"is": "half_paid"}), tools=("browser", "webmcp")),
        "whole",
    ),
    "other_image": (Change(PHOTO, image("red"), image("blue")), "another image"),
    "lost_style": (shown("Paid", page("<p>Paid"), page("<link rel=stylesheet href=a.css><p>Paid")), "404 from GET"),
    "sent_to_login": (shown("Paid", page("<p>Paid"), {"@/": redirect("login")} | LOGIN), "now sent on to"),
    "api_refuses": (api("text='Alice'", Response("Alice"), Response("Alice", 403)), "ended with status 403"),
    "doubled": (Change(PAY, sends("POST pay"), sends("POST pay", "POST pay")), "2 times"),
    "replaced": (Change(PAY, sends("POST pay"), sends("POST report")), "was not sent"),
    "no_longer_refused": (Change(PAY, sends("POST pay") | REFUSED, {"POST @/pay": Response()}), "now accepts"),
    "also_deletes": (Change(PAY, sends("POST pay"), sends("POST pay", "DELETE cart")), "now sends DELETE"),
    "crossed_out": (shown("$90", page("<p><s>$99</s> <b>$90</b>"), page("<p><s>$90</s> <b>$99</b>")), "line through"),
    "across_cells": (shown("12 Open", page(TILE(12)), page(TILE("3 / 12"))), "as a whole value"),
    "grid_column": (shown("$40", page(GRID("Paid", "Due")), page(GRID("Due", "Paid")), "$40 is due"), 'under "Due"'),
    "no_value": (shown("Paid", page("<p>Paid<p>$5"), page("<p>Paid<p>$NaN")), "NaN in place of a value"),
    "new_alert": (shown("Paid", page("<p>Paid"), page("<p>Paid<p role=alert>Could not save")), "an error message"),
    "as_a_link": (Change(NO_DELETE, page(""), page("<a href=d>Delete</a>")), "Delete"),
    "unusable": (Change(["check('button', enabled=True)"], look(""), look("pointer-events: none")), "enabled"),
    "other_scale": (Change(["check('progressbar', value='75')"], page(BAR(100)), page(BAR(1000))), "value"),
    "error_in_200": (Change(PAY, sends("POST pay"), {"POST @/pay": {"errors": ["No"]}}), "an error in the answer"),
    "field_dropped": (Change(INVITE, invites("value"), invites("title")), "without the typed value"),
    "in_identifier": (api("200, absent='password'", {"id": 1}, {"passwordHash": "x"}), "passwordHash"),
    "other_cookie": (api("header={'set-cookie': 'HttpOnly'}", cookie("session"), cookie("csrf")), "session"),
    "other_version": (shown("2.4.1", page("<p>Tool 2.4.1"), page("<p>Tool 2.4.1-dev")), "2.4.1"),
    "other_json_row": (
        api("json={'[0].status': 'x'}", [{"id": 5, "status": "x"}], [{"id": 6, "status": "x"}], "Order 5"),
        "id",
    ),
    "longer_header": (api("header={'x-allow': 'a'}", header("a"), header("a, b")), "x-allow"),
    "other_field": (
        shown("Required", page(FORM("Required", "")), page(FORM("", "Required")), "Email complains"),
        "Email",
    ),
    "field_disabled": (Change(["check('textbox')"], page("<input>"), page("<input disabled>")), "enabled"),
    "other_look": (
        Change(LOOK, look(""), look("color: red"), judgment=BY_SIGHT),
        "picture from which it was judged has changed",
    ),
    "other_order": (
        Change(["check('table')"], ORDERS, table("Bob,Open,$20.00,$0.00", "Alice,Paid,$10.00,$0.00"), judgment=OPINION),
        "text around what the evaluator quoted",
    ),
}
HARMLESS = {
    "optional_write_not_needed": Change(
        [IF_LOCKED, *PAY], sends("POST pay", then=UNLOCK) | ACCEPTS, sends("POST pay") | ACCEPTS
    ),
    "cancel_is_logged": kept_on_cancel("&&", "|| fetch('analytics', {method: 'POST'}); 0 &&"),
    "charge_reworded": shown(
        "$72", page(CHARGE("Charged to card", "$72")), page(CHARGE("Paid", "$72")), "The charge falls"
    ),
    "guarded_button": Change(SOLD_OUT, page(ADD("disabled")), page(ADD(FETCH("track")))),
    "breaks_as_tags": shown(LINES, page(COMMENT("pre-wrap")), page("<p>one<br>two"), "Lines are kept"),
    "only_layout": shown(LINES, page("<p>one<p>two"), page("<p>one two")),
    "dotted_data": shown("Paid", page("<p>Paid"), page("<p>Paid<p>my_notes.txt<ul><li>invoice.payment_failed</ul>")),
    "more_in_order": cheapest_first(5, 9, 20, 60, 100),
    "more_paid": only_paid("Cy,Paid,$1.00,$0.00"),
    "other_dialog": Change(
        PAY,
        page(SAVE("box.close()")),
        page(SAVE("box.close(); tip.show()") + "<dialog id=tip>Tip</dialog>"),
        "It closes",
    ),
    "refusal_explains": denied({"message": "No", "code": 7, "request_id": "a", "docs": "/help", "path": "/api"}),
    "more_rows": shown("Paid", ORDERS, table("Cy,Open,$1.00,$0.00", "Alice,Paid,$10.00,$0.00")),
    "moved_column": shown("$10.00", ORDERS, table("Alice,$0.00,$10.00", head="Who,Refund,Amount ▲")),
    "reworded_column": shown("$10.00", ORDERS, table("Alice,Paid,$10.00,$0.00", head="Who,Status,Sum,Refund")),
    "button_beside": shown("Milk", page("<ul><li>Milk</ul>"), page("<ul><li><b>Mi</b>lk <button>Edit</button></ul>")),
    "json_reordered": api("text='paid'", ROWS, [{"id": 7} | row for row in reversed(ROWS)]),
    "image_resized": Change(PHOTO, image("red"), image("red", "b.svg", 120)),
    "no_favicon": shown("Paid", page("<p>Paid"), page("<link rel=icon href=favicon.png><p>Paid")),
    "other_side_writes": Change(
        PAY, sends("POST pay", "POST analytics"), sends("POST pay", "POST events", "PUT draft")
    ),
    "other_id": Change(PAY, sends("POST o/XKQPLM/pay"), sends("POST o/MTUz/pay")),
    "time_beside": shown("3 passed", page("<p>3 passed"), page("<p>3 passed in 0.2s")),
    "split_in_cells": shown("Total: $42", page("<p>Total: $42"), page("<table><tr><td>Total:<td>$42</table>")),
    "known_alert": shown("Paid", page("<p>Paid<p role=alert>Sync failed"), page("<p>Paid<p role=alert>Sync error")),
    "tick_beside": shown("Saved", page("<p>Saved"), page("<p><i aria-hidden=true>✓</i> Saved.")),
    "header_reordered": api("header={'x-allow': 'a, b'}", header("a, b"), header("b, a")),
    "same_look": Change(LOOK, look(""), {}, judgment=BY_SIGHT),
    "other_footer": Change(["check('table')"], ORDERS, {"@/": ORDERS["@/"] + "<footer>v2</footer>"}, judgment=OPINION),
}


def test_regressions_are_red_and_harmless_changes_green(tmp_path):
    changes = {name: change for name, (change, _) in REGRESSIONS.items()} | HARMLESS
    results = record_and_replay(tmp_path, changes)
    said = {name: f"{result['outcome']}: {result['summary']} {result['criteria']}" for name, result in results.items()}
    missed = {
        name: said[name]
        for name, (_, why) in REGRESSIONS.items()
        if not (said[name].startswith("failed") and why in said[name])
    }
    assert missed == {}
    assert {name: said[name] for name in HARMLESS if not said[name].startswith("passed")} == {}
    pictures = {artifact["name"] for artifact in results["other_look"]["artifacts"]}
    assert {"before-1.png", "after-1.png", "difference-1.png"} <= pictures


@pytest.mark.slow
def test_an_absence_waits_for_what_came_late_before(tmp_path):
    def banner(key):
        show = f"setTimeout(() => b.innerHTML = `<button onclick='localStorage.{key} = 1; remove()'>Accept</button>`, 1100)"
        return page(f"<div id=b></div><script>localStorage.seen || {show}</script>")

    steps = ["click('button')", "reload()", "check('heading')", "check(absent='Accept')"]
    changes = {"banner": Change(steps, banner("seen"), banner("other"), judgment={"effect": False})}
    results = record_and_replay(tmp_path, changes, lambda project: project.configure(wait=2, rehearse=False))
    assert results["banner"]["verdict"] == "FAIL"


PROGRAMS = {
    "exits_1": ("text='Imported 5'", "echo Imported 5", "echo Imported 5; exit 1", "ended with exit code 1"),
    "other_code": ("'nonzero'", "exit 2", "exit 3", "ended with exit code 3"),
    "cannot_be_parsed": ("'nonzero'", "exit 2", "if then", "crashed"),
    "complains": ("0", "true", "echo 'Error: database is locked' >&2", "database is locked"),
    "only_in_an_error": ("text='Milk'", "echo Milk", "echo Milk >&2", "found nothing"),
    "writes_a_file": ("text='Dry'", "echo Dry; : > a.log", "echo Dry; echo a > out.csv", "change no file"),
    "empty_file": ("0", "echo a > out.csv", ": > out.csv", "an empty file"),
    "stack_trace": ("0", "true", "echo 'Traceback (most recent call last):' >&2", "printed a stack trace"),
}


def test_a_command_must_end_as_it_did(project, model):
    def install(version):
        for name, program in PROGRAMS.items():
            project.write(f"bin/{name}", f"#!/bin/sh\n{program[version]}\n").chmod(0o755)

    project.configure(commands=[f"./bin/{name}" for name in PROGRAMS])
    project.write(
        "trial.toml", "".join(f'[[scenario]]\nname = "{name}"\ncriteria = ["It ends"]\n' for name in PROGRAMS)
    )
    install(1)
    model.evaluator = [judge(effect=False)]
    model.will(*(fly(f"shell.run(['./bin/{name}'])", f"shell.check({it[0]})") for name, it in PROGRAMS.items()))
    project.run(model=model).expect(0, passed=len(PROGRAMS))
    install(2)
    trials = project.run().expect(1, failed=len(PROGRAMS)).report["trials"]
    assert [why in trial["summary"] for trial, (*_, why) in zip(trials, PROGRAMS.values(), strict=True)] == [
        True
    ] * len(PROGRAMS)


def test_a_changed_picture_is_judged_again_and_an_older_recording_has_none(project, model, site):
    site["/"] = look("")["@/"]
    project.configure(url=site.url)
    project.write("trial.toml", '[[scenario]]\nname = "look"\ncriteria = ["The button looks calm"]')
    model.evaluator = [judge(**BY_SIGHT)]
    project.run(model=model.will(fly(*LOOK))).expect(0, passed=1)
    (path,) = project.recordings
    assert path.with_suffix(".1.png").is_file()

    site["/"], model.evaluator = look("color: red")["@/"], [judge(**BY_SIGHT, answer="contradicts")]
    assert project.run(model=model).expect(1, failed=1).trial["verdict"] == "FAIL"

    site["/"] = look("")["@/"]
    path.write_text(path.read_text().replace('"format": 2', '"format": 1').replace(', "pictures": [1]', ""))
    summary = project.run().expect(1, failed=1).trial["summary"]
    assert "judged from a screenshot" in summary and "--agent-qa-mode=live" in summary


@pytest.mark.parametrize("format", [1, 2])
@pytest.mark.slow
def test_a_reproduction_fails_only_by_the_check_that_failed(project, model, site, format):
    site["/"] = "<h1>Cart</h1><p>Total: $9"
    project.configure(url=site.url)
    project.write("trial.toml", '[[scenario]]\nname = "total"\ncriteria = ["The total is $7"]')
    model.evaluator = [judge(receipt="r1", quote="Cart")]
    failed = project.run(model=model.will(fly("check(text='$7')"))).expect(1, failed=1)
    path = failed.folder / failed.trial["folder"] / "reproduction.json"
    if format == 1:
        kept = json.loads(path.read_text())
        kept["criteria"][0] |= {"quote": "Cart", "step": 1}
        path.write_text(json.dumps(kept | {"format": 1}))
    site["/"] = "<h1>Cart</h1><p>Total: $7"
    assert project.run(f"--agent-qa-reproduce={path}").trial["verdict"] == "NOT_VERIFIED"
