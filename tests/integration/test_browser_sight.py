"""A check holds on what a person could see, in the order in which they would see it."""

import pytest
from support.servers import Response

from pytest_agentqa import Settings, StepFailed

PICTURE = "data:image/svg+xml,<svg xmlns=%22http://www.w3.org/2000/svg%22 width=%2290%22 height=%2240%22><rect width=%2290%22 height=%2240%22/></svg>"
STYLE = """<style>section {position: relative; margin: 4px} .sr {position: absolute; width: 1px; height: 1px; overflow: hidden;
clip: rect(0, 0, 0, 0)} .over {position: absolute; inset: 0} .short {width: 90px; overflow: hidden; white-space: nowrap;
text-overflow: ellipsis} .veiled::after {content: ""; position: absolute; inset: 0; background: #fff; pointer-events: none}
.row button {opacity: 0} .row:hover button {opacity: 1}</style>"""

# Markup around the words, and the reason that a failure gives.
UNSEEN = [
    ("<p style='opacity:.04'>@</p>", "transparent"),
    ("<p style='filter:opacity(0)'>@</p>", "transparent"),
    ("<p style='color:transparent'>@</p>", "transparent"),
    ("<p style='color:transparent;background-clip:text'>@</p>", "transparent"),
    ("<p style='filter:blur(9px)'>@</p>", "blurred"),
    ("<p style='color:#fdfdfd'>@</p>", "colour of its background"),
    ("<div style='background:oklch(0 0 0)'><p>@</p></div>", "colour of its background"),
    ("<p style='color:#fff;background:linear-gradient(#fff,#fefefe)'>@</p>", "colour of its background"),
    ("<p style='font-size:0'>@</p>", "no size"),
    ("<p style='transform:scaleY(0)'>@</p>", "no size"),
    ("<p>Shown <span class=sr>@</span></p>", "screen readers"),
    ("<p style='clip-path:inset(50%)'>@</p>", "clipped"),
    ("<p style='position:absolute;left:-9999px'>@</p>", "outside the window"),
    ("<p style='text-indent:-9999px'>@</p>", "outside the window"),
    ("<div style='height:20px;overflow:hidden'>Top<br><br>@</div>", "clipped"),
    ("<div style='width:99px;overflow:hidden;display:flex'><p style='flex:0 0 99px'>One<p>@</div>", "clipped"),
    ("<p class=short>A title that goes on and on @</p>", "ellipsis"),
    (
        "<p style='display:-webkit-box;-webkit-box-orient:vertical;-webkit-line-clamp:1;overflow:hidden'>Top<br>@</p>",
        "ellipsis",
    ),
    ("<p>@</p><div class=over id=lid style='background:#eee'></div>", 'covered by <div id="lid">'),
    ("<p>@</p><div class=over style='background:#eee;pointer-events:none'></div>", "covered"),
    ("<div class=veiled><p>@</p></div>", "covered"),
    ("<p style='backface-visibility:hidden;transform:rotateY(180deg)'>@</p>", "turned away"),
    ("<div><template shadowrootmode=open><p style='color:#fff'>@</p></template></div>", "colour"),
    ("<iframe height=50 srcdoc='<p style=color:#fff>@'></iframe>", "colour"),
    ("<iframe height=50 srcdoc='@'></iframe><div class=over style='background:#fff'></div>", "covered"),
]
SEEN = [
    "<p style='background:#111;color:#eee'>@</p>",
    "<p style='background:linear-gradient(red,blue);background-clip:text;color:transparent'><b>@</b></p>",
    f"<img class=over src='{PICTURE}'><p style='position:relative;color:#fff'>@</p>",
    "<div class=over style='background:#000'></div><p style='position:relative;color:#fff'>@</p>",
    "<p style='color:#fff;text-shadow:0 0 2px #000'>@</p>",
    "<p style='color:transparent;-webkit-text-stroke:1px #000'>@</p>",
    "<p style='opacity:.4'>@</p>",
    "<p style='display:contents'>@</p>",
    "<p><span class=sr>@</span><span aria-hidden=true>@</span></p>",
    "<p>@ <a class=sr href=#>@</a></p>",
    "<p>@</p><a class=over href=# aria-label=Open></a>",
    "<p>@</p><div class=over style='background:#0006'></div>",
    "<p style='pointer-events:none'>@</p>",
    "<p inert>@</p>",
    "<div>@</div><div class=over style='bottom:45%;background:green'></div>",
    "<div style='height:30px;overflow:auto'><p style='margin-top:400px'>@</p></div>",
    "<div style='height:30px;overflow:auto;display:flex;flex-direction:column-reverse'><p>a<p>b<p>@</div>",
    "<div dir=rtl style='width:200px;overflow:auto'><p style='width:900px;text-align:left'>@</p></div>",
    "<div style='height:9px;overflow:hidden'><p style='position:absolute;top:0;left:300px'>@</p></div>",
    "<div><template shadowrootmode=open><p style='background:#000'><slot></slot></template><b style='color:#fff'>@</b></div>",
    "<div style='background:#000'><iframe height=50 srcdoc='<p style=color:#fff>@'></iframe></div>",
    "<svg height=30><text y=20>@</text></svg>",
    "<div style='height:3000px'></div><div style='content-visibility:auto'><p>@</p></div>",
    """<p id=late style='opacity:0;transition:opacity .1s'>@</p><script>new IntersectionObserver(([entry]) =>
    (late.style.opacity = +entry.isIntersecting)).observe(late)</script>""",
]


@pytest.fixture
def page(site, qa_browser, agentqa_trial):
    def show(html):
        site["/"] = STYLE + html
        seen = qa_browser.open("/")
        agentqa_trial.trial.bench.settings = Settings(wait=0)
        return seen

    return show


@pytest.fixture
def refusal(qa_browser):
    def of(*target, step="check", **expected):
        try:
            getattr(qa_browser, step)(*target, **expected)
        except StepFailed as error:
            return str(error)
        return ""

    return of


def sections(markups):
    return "".join(f"<section>{markup.replace('@', f'Sum {at}')}</section>" for at, markup in enumerate(markups))


def test_words_that_cannot_be_seen_satisfy_no_check_and_the_failure_says_why(page, refusal):
    page("<h1>Cart</h1>" + sections(markup for markup, _ in UNSEEN))
    said = {markup: (why, refusal(text=f"Sum {at}")) for at, (markup, why) in enumerate(UNSEEN)}
    assert {markup: text for markup, (why, text) in said.items() if why not in text} == {}


def test_words_that_can_be_seen_hold_and_the_page_stays_where_it_was(page, qa_browser, refusal):
    page(
        """<header style='position:sticky;top:0;height:60px;background:#ddd;z-index:5'>Shop</header>
        <footer style='position:fixed;bottom:0;height:300px;width:100%;background:#ddd;z-index:5'>Cookies</footer>
        <button onclick='this.innerText = `At ${scrollY}`'>Where</button>
        <p class=short>Quarterly report for the board<p><b>To</b><i>tal</i> <span>due</span></p>"""
        + sections(SEEN)
        + "<div style='height:400px'></div>"
    )
    assert {markup: text for at, markup in enumerate(SEEN) if (text := refusal(text=f"Sum {at}"))} == {}
    qa_browser.check(text="Quarterly report for the board")
    qa_browser.check(text="Total due")
    qa_browser.press("Enter", "button")
    qa_browser.check(text="At 0")


def test_a_dark_scheme_has_a_dark_canvas(page, qa_browser, refusal):
    page("<meta name=color-scheme content=dark><p>Light<p style='color:#111'>Dark")
    qa_browser.check(text="Light")
    assert "colour" in refusal(text="Dark")


def test_a_list_box_shows_its_options_and_a_toast_hides_nothing(page, qa_browser):
    page(
        """<a href=#>Help</a><p><select multiple><option>Can view</select>
        <p role=status style='position:fixed;top:0;left:0;margin:0;padding:20px;background:red;
        pointer-events:none'>Saved"""
    )
    qa_browser.check("listbox", text="Can view")
    qa_browser.click('link "Help"')


def test_a_click_waits_for_the_toast_that_covers_its_target(site, qa_browser):
    site["/"] = """<button onclick="t.hidden = false; setTimeout(() => t.remove(), 1400)">Add</button>
        <button onclick="this.textContent = 'Paid'">Pay</button>
        <p id=t role=status hidden style='position:fixed;inset:0;margin:0;background:red'>Added"""
    qa_browser.open("/")
    qa_browser.click('button "Add"')
    assert "Paid" in qa_browser.click('button "Pay"')


def test_controls_pictures_counts_and_captures(page, site, qa_browser, refusal):
    site["/lazy.svg"] = Response(
        '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>', headers={"Content-Type": "image/svg+xml"}
    )
    page(
        f"""<script>onclick = (event) => fetch('/' + event.target.closest('[id]').id, {{method: 'POST'}})</script>
        <div style='opacity:0'><button id=ghost>Ghost</button></div>
        <button id=blank style='color:#fff;background:#fff'>Blank</button>
        <section><button id=under>Under</button><div class=over style='background:#fff;pointer-events:none'></div></section>
        <a href=# style='display:block;width:0;overflow:hidden'>Thin</a><img alt=Broken src=/missing.png>
        <button id=icon><img alt='' src='{PICTURE}'><span class=sr>Close</span></button>
        <label><input id=box type=checkbox class=sr>Agree</label>
        <section>Small<select aria-label=Size class=over style='opacity:0'><option>Small</select></section>
        <section><input id=mail><label for=mail style='position:absolute;left:4px;background:#fff'>Mail</label></section>
        <p class=row>Ann <button id=css>Edit</button></p>
        <p onmouseenter='js.style.opacity = 1' onmouseleave='js.style.opacity = 0'>Bo <button id=js style='opacity:0'>Drop</button>
        <ul><li>Pear<li style='color:#fff'>Plum<li>Fig</ul><table><tr><td style='color:#fff'>Cy<td>Admin</table>
        <div style='height:9000px'></div><img alt=Lazy loading=lazy src=/lazy.svg width=9 height=9>"""
    )
    for target in ('button "Ghost"', 'button "Blank"', 'button "Under"', 'link "Thin"'):
        assert "can't be seen" in refusal(target)
        assert refusal(target, step="click")
        assert refusal(target, absent=True)
    assert "did not load" in refusal('img "Broken"')
    assert refusal('row "Cy"') and refusal("listitem", count=3)
    assert "colour" in refusal("fruit", 'listitem "Plum"', step="capture")
    assert "colour" in refusal("fruit", step="capture", pattern="Pl.m")
    assert qa_browser.check("listitem", count=2)
    for target in ('combobox "Size"', 'textbox "Mail"', 'img "Lazy"', 'checkbox "Agree"'):
        qa_browser.check(target)
    for target in ('button "Close"', 'button "Edit"', 'button "Drop"'):
        qa_browser.check(target)
        assert refusal(target, absent=True)
        qa_browser.click(target)
    assert [request.path for request in site.writes] == ["/icon", "/css", "/js"]


@pytest.mark.parametrize(
    ("popup", "hides"),
    [
        ("<dialog id=box>Oops</dialog><script>box.showModal()</script>", True),
        ("<div class=dim><div role=dialog aria-modal=true style='background:#fff'>Oops</div></div>", True),
        ("<div class=dim><div role=menu style='background:#fff'>Oops</div></div>", False),
    ],
)
def test_a_modal_hides_the_page_and_a_menu_does_not(page, qa_browser, refusal, popup, hides):
    page(f"<style>.dim {{position:fixed;inset:0;padding:200px;background:#0007}}</style><p>Total</p>{popup}")
    qa_browser.check(text="Oops")
    assert ("modal" in refusal(text="Total")) == hides
    assert refusal(absent="Total")


def test_coming_into_sight_is_a_change_and_what_is_closed_is_absent(page, qa_browser, refusal):
    page(
        """<div style='position:relative;height:40px;overflow:hidden'>
        <p id=drawer style='position:absolute;margin:0;translate:-100%'>Drawer</p></div>
        <div id=sheet style='opacity:0;pointer-events:none'><button>Confirm</button></div>
        <div style='width:99px;overflow:hidden'><div id=track style='display:flex'>
        <p style='flex:0 0 99px'>Step one<p style='flex:0 0 99px'>Step two</div></div>
        <div id=more style='height:20px;overflow:hidden'>Top<br><br>Small print</div>
        <ul style='height:20px;overflow:hidden'><li>Ann<li style='margin-top:9px'>Bo</ul>
        <button onclick="drawer.style.translate = '0'; sheet.style = more.style = ''; track.style.translate = '-99px'">Go</button>"""
    )
    qa_browser.check(absent="Drawer")
    qa_browser.check('button "Confirm"', absent=True)
    assert refusal(absent="Bo") and refusal(absent="Step two")
    qa_browser.click('button "Go"')
    for check in ({"text": "Drawer"}, {"target": 'button "Confirm"'}, {"text": "Step two"}, {"text": "Small print"}):
        assert not qa_browser.check(**check).check.held_before, check
    assert not qa_browser.check(absent="Step one").check.held_before
    assert qa_browser.check(text="Top").check.held_before
    assert qa_browser.check("listitem", count=1).check.held_before


def test_order_is_the_order_on_the_screen(page, qa_browser, refusal):
    view = page(
        """<ul style='display:flex;flex-direction:column-reverse'><li>a2<li>a1</ul>
        <div style='display:grid'><p style='order:2'>b2<p>b1</div>
        <div style='position:relative;height:60px'><div role=row style='position:absolute;transform:translateY(30px)'><b role=cell>c2</b></div>
        <div role=row style='position:absolute'><b role=cell>c1</b></div></div>"""
    ).view
    assert sorted(["a1", "a2", "b1", "b2", "c1", "c2"], key=view.index) == ["a1", "a2", "b1", "b2", "c1", "c2"]
    qa_browser.check(text="a1 a2 b1 b2 c1 c2")
    qa_browser.check("row >> nth=1", text="c1")
    assert refusal(text="a2 a1")
