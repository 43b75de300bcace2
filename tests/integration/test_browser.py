"""Targets, checks, views and settling, through qa_browser."""

import random
import re
import threading

import pytest
from support.servers import Response, redirect

from pytest_agentqa import HarnessError, Settings, StepFailed
from pytest_agentqa.engine.pilot_steps import account_of


@pytest.fixture
def page(site, qa_browser):
    def show(html):
        site["/"] = html
        return qa_browser.open("/")

    return show


def table(count):
    rows = "".join(f"<tr><td>user{n:04}<td>user{n}@example.com<td><button>Delete</button>" for n in range(count))
    return f"<main><h1>Users</h1><table><tr><th>Name<th>Mail<th>{rows}</table><p>The end</main>"


@pytest.mark.slow
def test_a_long_table_is_folded_with_its_true_count_and_every_row_can_be_found(page, qa_browser):
    view = page(table(5000)).text
    assert "(5,000 data rows)" in view and "folded" in view and "The end" in view
    assert len(view) < 2000
    ref = re.search(r"user3777@example.com \| button \"Delete\" (e\d+)", qa_browser.find("user3777").text)[1]
    qa_browser.hover(ref)
    assert "user0200" in qa_browser.snapshot("table", page=2).text
    qa_browser.check("row", count=5001)
    qa_browser.check('row "user0007 | user7@example.com"')


def test_no_text_is_lost_and_hidden_text_is_not_shown(page):
    view = page(
        """<p><strong>3</strong> items left<p>a<b>b</b>c <i>&lt;x&gt;</i><pre>one\ntwo</pre><label for=x>Loose label</label>
        <p hidden>h1<p style="opacity:0">h2<p style="visibility:hidden">h3<div style="height:0;overflow:hidden">h4</div>
        <details><summary>More</summary>h5</details><input type=password value=h6 aria-label=Pin><ul><li>×</ul>
        <form><input name=title><input name=id><input name=children><input name=type></form>"""
    ).view
    for text in ("3 items left", "abc <x>", "one\ntwo", "Loose label", 'button "More" [collapsed]', "••••••", "×"):
        assert text in view
    assert not re.search(r"\bh\d", view)


def test_an_exact_name_wins_and_two_matches_are_a_refusal(page, site, qa_browser):
    post = "onclick=\"fetch('/%s', {method: 'POST'})\""
    page(f"<button {post % 'more'}>Save and more</button><button {post % 'save'}>Save</button>{table(2)}")
    qa_browser.click('button "Save"')
    with pytest.raises(StepFailed, match=r'(?s)2 things match.*row "user0000" >> button "Delete".*row "user0001"'):
        qa_browser.click('button "Delete"')
    qa_browser.click('row "user0001" >> button "Del"')
    with pytest.raises(StepFailed, match="Nothing matches"):
        qa_browser.click('row "user000" >> button "Delete"')
    assert [write.path for write in site.writes] == ["/save"]


@pytest.mark.parametrize(
    ("html", "words"),
    [
        ("<button disabled>Go</button>", "disabled"),
        (
            "<button>Go</button><div id=veil style='position:fixed;inset:0'>Wait</div>",
            'covered by <div id="veil"> Wait',
        ),
        ("<button>Ago</button>", 'Nearest:\nbutton "Ago"'),
    ],
)
def test_what_cannot_be_clicked_is_reported_and_never_forced(page, site, qa_browser, html, words):
    page(html + "<script>onclick = () => fetch('/clicked', {method: 'POST'})</script>")
    with pytest.raises(StepFailed, match=re.escape(words)):
        qa_browser.click('button "Go"')
    assert site.writes == []


def test_a_ref_from_an_earlier_page_hits_nothing(page, qa_browser):
    page("<button>First</button>")
    page("<button>Second</button>")
    with pytest.raises(StepFailed, match="earlier page"):
        qa_browser.click("e1")


def test_checks(page, qa_browser, agentqa_trial):
    page(
        """<h1>Cart</h1><p data-testid=total class=sum>Total: <b>$10.50</b> for 11 items, -5 left</p><ul><li>Pear<li>Apple</ul>
        <label>Note <textarea></textarea></label><label><input type=checkbox checked> Gift</label>
        <select aria-label=Size><option value=s>Small<option>Huge</select><button disabled>Pay</button>"""
    )
    qa_browser.fill('label "Note"', "Gamma")
    holding = [
        {"target": 'testid "total"', "text": "Total: $10.50"},
        {"target": 'css "p.sum > b"', "text": "$10.50"},
        {"target": "listitem", "count": 2},
        {"target": "listitem >> nth=-1", "text": "Apple"},
        {"target": "textbox", "value": "Gamma"},
        {"target": 'checkbox "Gift"', "value": True},
        {"target": "combobox", "value": "Small"},
        {"target": "button", "enabled": False},
        {"target": 'button "Delete"', "absent": True},
        {"text": "Gamma", "absent": True},
        {"target": "list", "absent": "Plum"},
        {"url": "/"},
    ]
    failing = [
        *({"text": text} for text in ("Gamma", "Huge", "$10", "1 items", "5 left", "cart")),
        {"target": "textbox", "text": "Gamma"},
        {"target": "heading", "text": "Pear"},
        {"target": "listitem", "count": 1},
        {"target": "checkbox", "value": False},
        {"text": "pear", "absent": True},
        {"target": "table", "absent": "Plum"},
        {"url": "/cart"},
        {"text": ""},
        {"target": 'css "p["'},
        {"target": "buton"},
    ]
    for check in holding:
        assert qa_browser.check(**check).check.held
    agentqa_trial.trial.bench.settings = Settings(wait=0)
    for check in failing:
        with pytest.raises(StepFailed):
            qa_browser.check(**check)


@pytest.mark.parametrize(
    "answer", ["", redirect("/login"), Response("<h1>Oops</h1>", 500), Response("<h1>Who?</h1>", 401)]
)
def test_an_absence_does_not_hold_on_the_wrong_page(page, site, qa_browser, answer):
    site["/login"] = "<h1>Log in</h1>"
    page(answer)
    with pytest.raises(StepFailed):
        qa_browser.check('button "Delete"', absent=True, url="/")


def test_a_toast_of_100_ms_is_in_the_receipt_and_satisfies_no_later_check(page, qa_browser):
    page(
        """<button onclick="const toast = document.createElement('div'); toast.className = 'toast'; toast.innerText = 'Saved';
        document.body.append(toast); setTimeout(() => toast.remove(), 100)">Save</button><button>Broken</button>"""
    )
    assert "shown briefly: Saved" in qa_browser.click('button "Save"').text
    assert not qa_browser.check(text="Saved").check.held_before
    assert "nothing changed" in qa_browser.click('button "Broken"').text
    with pytest.raises(StepFailed):
        qa_browser.check(text="Saved")


@pytest.mark.parametrize(
    "show", ["note.textContent = words", "note.append(Object.assign(document.createElement('p'), {innerText: words}))"]
)
def test_a_toast_that_is_still_there_satisfies_no_later_check(page, qa_browser, agentqa_trial, show):
    agentqa_trial.trial.bench.settings = Settings(wait=0.1)
    page(
        f"""<script>const say = (words) => {show}</script><main><button onclick="say('Saved')">Save</button>
        <button onclick="note.className = 'leaving'">Broken</button><button onclick="say('Failed')">Other</button><input>
        <div id=note role=status style="position:fixed;bottom:0"></div><p role=alert style="position:fixed;right:0">Offline"""
    )
    for _ in range(2):
        qa_browser.click('button "Save"')
        qa_browser.check(text="Saved")
    qa_browser.click('button "Broken"')
    qa_browser.check('alert "Offline"')
    for check in (
        {"text": "Saved"},
        {"target": "main", "text": "Saved"},
        {"target": 'status "Saved"'},
        {"target": "status"},
    ):
        with pytest.raises(StepFailed, match="earlier action"):
            qa_browser.check(**check)
    qa_browser.click('button "Other"')
    qa_browser.check("status", text="Failed")
    with pytest.raises(StepFailed):
        qa_browser.check(text="Saved")


BUTTONS = """<button onclick="save()">Save</button><button>Broken</button><a href=/other target=_blank>Tab</a>"""


@pytest.mark.parametrize(
    "region",
    [
        "<section aria-label=Notifications aria-live=polite><ol style='position:fixed;bottom:0'><li id=note></ol></section>",
        "<div aria-live=polite><div id=note style='position:fixed;bottom:0'></div></div>",
        "<div style='position:fixed;inset:16px;pointer-events:none'><div id=note role=status></div></div>",
    ],
)
def test_an_earlier_toast_is_known_in_any_region_and_after_a_visit_to_another_tab(
    page, site, qa_browser, agentqa_trial, region
):
    agentqa_trial.trial.bench.settings = Settings(wait=0.1)
    site["/other"] = "<button>There</button>"
    page(f"<script>const save = () => (note.innerText = 'Saved')</script>{BUTTONS}{region}")
    for target in ('button "Save"', "link", 'button "There"'):
        qa_browser.click(target)
    qa_browser.tab(1)
    for _ in range(2):
        with pytest.raises(StepFailed, match="earlier action"):
            qa_browser.check(text="Saved")
        qa_browser.click('button "Broken"')


def test_a_toast_that_is_rewritten_in_place_is_new(page, qa_browser):
    page(
        f"""<script>const say = (words) => (note.firstChild.data = words);
        const save = () => (say('One moment'), setTimeout(say, 10, 'Saved'))</script>
        {BUTTONS}<p id=note role=status style="position:fixed;bottom:0">Ready"""
    )
    for _ in range(2):
        qa_browser.click('button "Save"')
        qa_browser.check(text="Saved")


def test_a_banner_on_every_page_and_a_status_in_a_fixed_frame_are_no_toasts(page, site, qa_browser):
    banner = "<p role=alert style='position:fixed;bottom:0'>Offline</p>"
    site["/app"] = f"<div style='position:fixed;inset:0'><button>Sort</button><p role=status>3 items</div>{banner}"
    page(f"<a href=/app>Go</a>{banner}")
    qa_browser.click("link")
    qa_browser.click("button")
    assert qa_browser.check(text="3 items").check.held_before
    assert qa_browser.check(text="Offline").check.held_before


def test_a_message_that_stays_in_the_page_shows_no_effect_of_a_later_action(page, qa_browser):
    page("<button onclick=\"note.innerText = 'Saved'\">Save</button><button>Broken</button><p id=note role=status>")
    qa_browser.click('button "Save"')
    qa_browser.click('button "Broken"')
    assert qa_browser.check(text="Saved").check.held_before


@pytest.mark.parametrize(("leave", "shows_effect"), [("Close", True), ("Apply", False)])
def test_closing_a_dialog_is_not_the_action_that_a_check_is_about(page, qa_browser, leave, shows_effect):
    page(
        f"""<p id=note>New</p><div role=dialog><button onclick="note.innerText = 'Old'">Restore</button>
        <button onclick="this.parentNode.remove()">{leave}</button></div>"""
    )
    qa_browser.click('button "Restore"')
    qa_browser.click(f'button "{leave}"')
    assert qa_browser.check(text="Old").check.held_before is not shows_effect


def test_a_field_says_what_the_page_put_in_it_and_never_what_was_typed(page, qa_browser, agentqa_trial):
    agentqa_trial.trial.bench.settings = Settings(wait=0)
    page(
        """<input aria-label=In><button onclick="out.value = 'Hello Ada'">Go</button><textarea aria-label=Out id=out>"""
    )
    qa_browser.fill('textbox "In"', "Hello Ada")
    qa_browser.click("button")
    assert not qa_browser.check('textbox "Out"', text="Ada").check.held_before
    for target, expected in [
        ('textbox "In"', {"text": "Ada"}),
        (None, {"text": "Ada"}),
        ('textbox "In"', {"absent": "Ada"}),
        ('textbox "Out"', {"absent": "Ada"}),
        ('textbox "Out"', {"text": "Ada", "absent": True}),
    ]:
        with pytest.raises(StepFailed):
            qa_browser.check(target, **expected)


def test_an_absence_says_how_far_it_looked(page, qa_browser):
    page("<h1>Orders</h1><p>Lamp")
    assert "is not in the target, on /" in qa_browser.check('heading "Orders"', absent="Lamp").text
    assert "is not on /" in qa_browser.check("button", absent=True).text


def test_a_long_change_is_cut_between_lines(page, qa_browser):
    rows = "Array.from({length: 30}, (_, n) => `<p>${word} row ${n} with a few more words to it`).join('')"
    page(
        f"<script>const draw = (word) => (out.innerHTML = {rows})</script><button onclick=draw(++event.target.value)>Go</button><div id=out>"
    )
    receipts = [qa_browser.click("button") for _ in range(3)]
    lines = account_of(receipts).splitlines()
    assert any(line.endswith("characters cut]") for line in lines)
    assert all(
        re.fullmatch(r"r\d click|([+-] )?\[.*\]|[+-] \d row \d+ with a few more words to it", line) for line in lines
    )


def test_a_header_with_a_plain_cell_is_no_data_row(page):
    assert "(1 data row)" in page("<table><thead><tr><td><input type=checkbox><th>Name<tbody><tr><td>-<td>Ada").text


def test_a_row_that_was_taken_back_satisfies_no_check(page, qa_browser):
    page(
        "<ul id=list></ul><button onclick=\"list.innerHTML = '<li>Gamma'; setTimeout(() => (list.innerHTML = ''), 50)\">Add</button>"
    )
    assert "shown briefly: Gamma" in qa_browser.click("button").text
    with pytest.raises(StepFailed):
        qa_browser.check(text="Gamma")


def test_a_debounced_search_is_in_its_own_receipt_each_time(page, site, qa_browser):
    site["/find"] = lambda request: {"hit": request.query["q"].upper()}
    page(
        """<input oninput="clearTimeout(window.wait); window.wait = setTimeout(async () => {
        hits.innerText = (await (await fetch('/find?q=' + this.value)).json()).hit }, 300)"><p id=hits>"""
    )
    for word in ("lamp", "desk", "rug", "vase"):
        assert f"+ {word.upper()}" in qa_browser.fill("textbox", word).text


@pytest.mark.parametrize(
    "restless",
    [
        "setInterval(() => fetch('/tick').then(() => (clock.innerText = Date.now())), 20)",
        "(function poll() { fetch('/tick').then(() => setTimeout(poll, 200)) })()",
        "(async () => { for (;;) await fetch('/tick') })()",
        "(function draw() { clock.innerText = Math.random(); requestAnimationFrame(draw) })()",
        "fetch('/never')",
    ],
)
def test_a_page_that_never_rests_still_works(page, site, qa_browser, restless):
    released = threading.Event()
    site["/tick"], site["/never"] = "ok", lambda request: released.wait(30)
    page(
        f"<button onclick=\"setTimeout(() => (out.innerText = 'Done'), 150)\">Go</button><p id=out><p id=clock><script>{restless}</script>"
    )
    assert "+ Done" in qa_browser.click("button").text
    released.set()


def test_a_receipt_holds_writes_and_errors(page, site, qa_browser):
    site["POST /save"] = Response(status=503)
    page("<button onclick=\"fetch('/save', {method: 'POST'}).then(() => missing())\">Save</button>")
    receipt = qa_browser.click("button")
    assert [(write.path, write.status) for write in receipt.writes] == [("/save", 503)]
    assert receipt.faults == ("503 from POST /save", "uncaught ReferenceError: missing is not defined")


def test_a_download_is_kept_by_its_hash(page, qa_browser, agentqa_trial, tmp_path):
    agentqa_trial.trial.ledger.folder = lambda: tmp_path
    page("<a download='../up.txt' href='data:text/plain,Hello'>Get</a>")
    (kept,) = qa_browser.click("link").artifacts
    assert kept.path == "artifacts/185f8db32271fe25f561a6fc938b2e264306ec304eda518007d1764826381969.txt"
    assert (tmp_path / kept.path).read_text() == "Hello"


@pytest.mark.parametrize(
    "html",
    [
        "<a href=OTHER/>Go</a>",
        "<a href=/away>Go</a>",
        "<a href=/away target=_blank>Go</a>",
        "<a href=# onclick=\"window.open('OTHER/')\">Go</a>",
        "<a href=# onclick=\"setTimeout(() => (location = 'OTHER/'), 50)\">Go</a>",
        "<form action=OTHER/ method=post><a href=# onclick='parentNode.submit(); return false'>Go</a></form>",
    ],
)
def test_navigation_stays_on_the_apps_origin(page, site, new_site, qa_browser, html):
    other = new_site()
    site["/away"] = redirect(other.url)
    page(f"<img src={other.url}/logo.png>" + html.replace("OTHER", other.url))
    with pytest.raises(HarnessError, match="allowed_origins"):
        qa_browser.click("link")
    assert [request.path for request in other.requests] == ["/logo.png"]
    qa_browser.check('link "Go"')


@pytest.mark.parametrize("address", ["file://FILE", "javascript:alert(1)", "//OTHER/", "http://OTHER\\@APP/", "/away"])
def test_open_stays_on_the_apps_origin(site, new_site, qa_browser, address):
    other = new_site()
    site["/away"] = redirect(other.url)
    for name, value in {"FILE": __file__, "APP": site.url, "OTHER": other.url}.items():
        address = address.replace(name, value.removeprefix("http://"))
    with pytest.raises(HarnessError, match=r"setting|allowed_origins"):
        qa_browser.open(address)
    assert other.requests == []


def test_a_spinner_is_waited_for_and_a_permanent_one_is_not(page, qa_browser, agentqa_trial):
    page(
        """<p>Loading…</p><p id=out></p><button onclick="out.innerText = 'Saving...'; setTimeout(() => (out.innerText = 'Done'), 1100)">Go"""
    )
    agentqa_trial.trial.bench.settings = Settings(wait=600)
    assert "+ Done" in qa_browser.click("button").text


def test_a_jump_within_the_page_does_not_end_the_wait_for_a_slow_tab(page, site, qa_browser):
    site["/slow"] = lambda request: threading.Event().wait(0.4) or Response("<h1>Gone</h1>", 404)
    page("<a href=# onclick=\"window.open('/slow'); setTimeout(() => (location.hash = 'again'), 100)\">Go</a>")
    assert "page /slow (HTTP 404)" in qa_browser.click("link").text


def test_the_empty_shell_of_an_app_is_waited_for(page, site, agentqa_trial):
    agentqa_trial.trial.bench.settings = Settings(wait=30)
    site["/app.js"] = Response("setTimeout(() => (app.innerHTML = '<h1>Orders</h1>'), 1100)")
    assert (
        'heading "Orders"'
        in page("<a href=#app>Skip</a><header></header><main id=app></main><script src=/app.js></script>").text
    )


@pytest.mark.parametrize("seed", range(5))
def test_every_word_of_a_random_page_is_in_its_view(page, qa_browser, seed):
    chance, words = random.Random(seed), []
    wrappers = [
        "<p>%s</p>",
        "<div>%s</div>",
        "<b>%s</b>",
        "<h2>%s</h2>",
        "<ul><li>%s</ul>",
        "<table><tr><td>%s<td>-</table>",
        "<a href=#>%s</a>",
    ]
    wrappers += [
        "<button>%s</button>",
        "<label>%s<input></label>",
        "<div role=alert>%s</div>",
        "<span onclick=1>%s</span>",
    ]
    wrappers += [
        "<fieldset>%s</fieldset>",
        "<div role=img aria-label=Chart>%s</div>",
        "<button aria-label=Go>%s</button>",
        "<i aria-hidden=true>%s</i>",
    ]

    def markup(depth):
        if depth and chance.random() < 0.8:
            return chance.choice(wrappers) % " ".join(markup(depth - 1) for _ in range(chance.randint(1, 2)))
        words.append(f"w{len(words)}x")
        return words[-1]

    page("".join(f"<section>{markup(4)}</section>" for _ in range(25)))
    view = qa_browser.snapshot(page=1).text
    assert [word for word in words if word not in view] == []


def test_what_only_looks_like_a_match(page, qa_browser, agentqa_trial):
    page(
        """<nav style="position:fixed;top:0;right:0;width:99px;transform:translateX(100%)"><a href=#>Drawer</a></nav>
        <p style="transform:scale(0)">Shrunk<p>jim.bob@example.com<p><a href=#>Inbox<span style="margin-left:8px">3</span></a>
        <button>Pay</button><input aria-label=Count value=1>"""
    )
    agentqa_trial.trial.bench.settings = Settings(wait=0)
    qa_browser.check('link "Inbox 3"')
    qa_browser.check("textbox", value=1)
    qa_browser.check(absent='button "Delete"')
    assert "Nonexistent" not in qa_browser.find("Nonexistent").text
    assert "Pay" in qa_browser.snapshot()
    for check in ({"text": "Drawer"}, {"text": "Shrunk"}, {"text": "bob@example.com"}, {"absent": 'button "Pay"'}):
        with pytest.raises(StepFailed):
            qa_browser.check(**check)


def test_an_absence_waits_for_what_is_still_being_fetched(page, site, qa_browser, agentqa_trial):
    site["/slow"] = lambda request: threading.Event().wait(3.5) or "Milk"
    page(
        "<h1>List</h1><p id=out></p><script>fetch('/slow').then((reply) => reply.text()).then((text) => out.append(text))</script>"
    )
    agentqa_trial.trial.bench.settings = Settings(wait=2)
    with pytest.raises(StepFailed):
        qa_browser.check(text="List", absent="Milk")


def test_an_old_page_with_its_own_globals(page, qa_browser):
    page(
        """<script>function Node() {}; function Map() {}; Array.prototype.toJSON = () => "[]"</script>
        <a href=# onclick="navigator.clipboard.writeText('x').then(() => out.append('Copied'))"><b style="float:left">Copy</b></a><p id=out>"""
    )
    qa_browser.click('link "Copy"')
    qa_browser.check(text="Copied")


def test_a_saved_value_is_a_change_from_what_the_field_held_before_the_typing(page, site, qa_browser):
    stored = ["1"]
    site["POST /"] = lambda request: stored.append(request.form["n"]) or redirect("/")
    page(
        lambda request: (
            f"<form method=post><input name=n value={stored[-1]} onkeyup='out.innerText = value + value'></form><p id=out>"
        )
    )
    for held_before in (False, True):
        assert "+ 4040" in qa_browser.fill("textbox", "40").text
        qa_browser.press("Enter")
        assert qa_browser.check("textbox", value="40").check.held_before == held_before


def test_a_new_row_under_a_selector_is_a_change_though_an_old_row_has_its_words(page, qa_browser):
    add = "rows.insertRow().innerHTML = '<td>Zora<td>Active'"
    page(f'<table id=rows><tr><td>Al<td>Active</table><button onclick="{add}">Add</button>')
    qa_browser.click('button "Add"')
    assert not qa_browser.check('css "#rows" >> row "Zora"', text="Active").check.held_before
    assert qa_browser.check('css "table" >> row "Al"', text="Active").check.held_before
