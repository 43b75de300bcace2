"""Each kind of check holds on a good page and fails on a bad one, live and replayed."""

from dataclasses import dataclass

import pytest
from support.batches import Change, record_and_replay

from pytest_agentqa import Settings, StepFailed
from pytest_agentqa.engine.steps import StepRegistry
from pytest_agentqa.tools.browser.toolset import Browser


@dataclass
class Case:
    steps: list
    good: str
    bad: str
    says: str
    harmless: str = ""
    """Another good page, on which the recording must hold too."""


def prices(*amounts, order="a - b"):
    draw = "rows.innerHTML = amounts.map((price) => `<tr><td>Lamp<td>$${price.toLocaleString('en')}`).join('')"
    return f"""<table><thead><tr><th>Name<th id=head>Price</thead><tbody id=rows></tbody><tfoot><tr><td>Least<td>$1</table>
    <button onclick="amounts.sort((a, b) => {order}); head.innerText = 'Price ▲'; draw()">Sort</button>
    <script>amounts = {list(amounts)}; draw = () => {draw}; draw()</script>"""


def bill(total, *lines):
    cards = "".join(f"<div><h3>Lampe</h3><s>99,00 €</s> <b>{line} €</b></div>" for line in lines)
    return f"<html lang=de><section aria-label=Korb>{cards}<p hidden>5,00 €</section><p>Summe: {total} €"


def counter(start, step=1):
    return (
        f"<a href=# id=cart>Cart ({start})</a><button onclick=\"cart.innerText = 'Cart ({start + step})'\">Add</button>"
    )


def does(script):
    return f'<button onclick="{script}">Go</button><p id=out></p>'


def turns(css):
    return f"<style>button {{font-weight: 700; transition: 0.2s}} {css}</style>" + does("className = 'on'")


CLIP = "overflow:hidden;white-space:nowrap;width:60px"
FITTING = [
    "<div style='overflow:auto'><table width=3000><tr><td>A wide table</table></div>",
    f"<p style='{CLIP};text-overflow:ellipsis'>A title that is shortened</p>",
    f"<div style='{CLIP}'><p style='transform:translateX(0)'>One slide and the next</div>",
    "<p style='position:absolute;width:1px;height:1px;overflow:hidden'>For screen readers</p>",
    "<p><input aria-label=Find><button style='margin-left:-30px'>x</button></p>",
    "<button style='position:fixed;top:90px;left:0;width:300px;height:99px'>Chat</button>",
    "<div style='border:1px solid;width:60px;position:relative'>In<p style='position:absolute;left:90px'>Beside</div>",
    "<div style='background:#eee;height:9px'><p>One<p>Two</div>",
]
MISFITS = {
    f"<p style='{CLIP}'>Total of the order</p>": '"Total of the order" is cut off',
    "<p style='height:9px;overflow:hidden'>Total</p>": "is cut off",
    "<style>body {overflow-x:hidden}</style><p style='margin-left:1290px'>Menu</p>": "cut off by the window",
    "<button style='width:40px;white-space:nowrap'>Place the order</button>": "spills out of its button",
    "<div style='border:1px solid;width:90px'><h3>a_very_long_name_of_a_table</h3></div>": "spills out of its box",
    "<button>Save</button><button style='margin-left:-30px'>Quit</button>": '<button> "Save" and <button> "Quit" overlap',
}
CASES = {
    "sorted": Case(
        [
            "click('button')",
            """capture('prices', 'columnheader "Price"', every=True)""",
            "check(that='prices == sorted(prices)')",
        ],
        prices(30, 1200, 9),
        prices(30, 1200, 9, order="`${a}`.localeCompare(b)"),
        'Expected prices == sorted(prices), but in place 1, prices has "$1,200" (1200)',
        harmless=prices(7, 5, 100, 64),
    ),
    "sum": Case(
        [
            r"capture('lines', 'region', pattern=r'[\d.,]+ €', every=True)",
            r"capture('total', pattern=r'Summe: (\S+)')",
            "check(that='sum(lines) == total')",
        ],
        bill("1.250,30", "1.250", "0,10", "0,20"),
        bill("1.250,10", "1.250", "0,10", "0,20"),
        "but sum(lines) is 1250.30 and total is",
        harmless=bill("3,00", "1,00", "2,00"),
    ),
    "one_more": Case(
        [
            """capture('before', 'link "Cart (100)"', pattern=r'\\d+')""",
            "click('button')",
            "capture('after', 'link')",
            "check(that='after == before + 1')",
        ],
        counter(100),
        counter(100, step=2),
        'but after is "Cart (102)" and before + 1 is 101',
        harmless=counter(7),
    ),
    "focus": Case(
        ["fill('textbox', 'a')", "press('Tab')", """check('button "Save"', focused=True)"""],
        "<input aria-label=Name><button>Save</button><button>Quit</button>",
        "<input aria-label=Name><button tabindex=-1>Save</button><button>Quit</button>",
        'Expected button "Save" focused, but found it not focused\nfocus: button "Quit"',
    ),
    "viewport": Case(
        ["click('link')", """check('heading "Terms"', in_viewport=True)"""],
        "<a href=#terms>Go</a><h2 id=terms style='margin-top:3000px'>Terms</h2>",
        "<a href=#terms>Go</a><h2 style='margin-top:3000px'>Terms</h2>",
        "but found it not in the viewport",
    ),
    "style": Case(
        ["click('button')", "check('button', style={'background-color': 'green', 'font-weight': 'bold'})"],
        turns(".on {background: oklch(72% 0.2 150)}"),
        turns("button:hover {background: green}"),
        "with background-color green, but found it with background-color #efefef (gray)",
    ),
    "fits": Case(
        ["check(fits=True)"],
        "".join(FITTING),
        "<p style='width:3000px'>Wide",
        "the page scrolls sideways",
    ),
    "accessible": Case(
        ["check('form', accessible=True)"],
        "<form><input aria-label=Name></form><img src='data:,'>",
        f"<form>{'<input name=who style=padding:9px>' * 7}</form>",
        "to break label\nlabel, 7 elements: Form elements must have labels\n"
        + ' <input name="who">\n' * 5
        + " and 2 more",
    ),
    "sent_once": Case(
        ["click('button', double=True)", "check(sent='POST /*/orders', count=1)"],
        does("fetch('/shop/orders', {method: 'POST'}); disabled = true"),
        does("fetch('/shop/orders', {method: 'POST'})"),
        "Expected POST /*/orders to be sent 1 time in this trial, but found 2 requests",
    ),
    "question": Case(
        ["click('button')", "check(message='question')"],
        does("confirm('Sure?')"),
        does("alert('Deleted')"),
        'some question, but found the notice "Deleted"',
        harmless=does("ask.showModal()") + "<dialog id=ask>Delete it <button>Yes</button><button>No</button></dialog>",
    ),
    "briefly": Case(
        ["click('button')", "check(text='Searching...', gone=True)"],
        does("out.innerText = 'Searching...'; setTimeout(() => out.innerText = 'Lamp', 60)"),
        does("out.innerText = 'Lamp'"),
        "to show and then go, but it never showed",
    ),
}


def routes(html):
    return {"@/": f"<main><h1>Shop</h1>{html}</main>"}


@pytest.fixture
def run(site, qa_browser, agentqa_trial):
    """Takes steps on a page, and gives the last one's receipt."""

    def on(html, *steps, wait=0.1):
        site["/"] = routes(html)["@/"]
        agentqa_trial.trial.bench.settings = Settings(wait=wait)
        receipt = qa_browser.open("/")
        for step in map(StepRegistry({"browser": Browser}).read, steps):
            receipt = getattr(qa_browser, step.name)(**step.args)
        return receipt

    return on


def test_each_check_fails_live_on_its_bad_page(run):
    said = {}
    for name, case in CASES.items():
        with pytest.raises(StepFailed) as failure:
            run(case.bad, *case.steps)
        said[name] = str(failure.value)
    assert {name: words for name, words in said.items() if CASES[name].says not in words} == {}


@pytest.mark.slow
def test_each_recording_is_red_on_its_bad_page_and_green_on_another_good_one(tmp_path):
    changes = {name: Change(case.steps, routes(case.good), routes(case.bad)) for name, case in CASES.items()}
    changes |= {
        f"{name}_harmless": Change(case.steps, routes(case.good), routes(case.harmless))
        for name, case in CASES.items()
        if case.harmless
    }
    trials = record_and_replay(tmp_path, changes)
    wrong = {
        name: trial["summary"]
        for name, trial in trials.items()
        if trial["verdict"] != ("PASS" if name.endswith("_harmless") else "FAIL")
    }
    assert (wrong, len(trials)) == ({}, len(changes))


def test_a_failure_names_the_page_by_its_title_and_not_by_its_first_card(site, qa_browser, agentqa_trial):
    agentqa_trial.trial.bench.settings = Settings(wait=0)
    for level, title in ((2, "Lamps"), (3, "Shop")):
        site["/"] = f"<header><h1>Shop</h1></header><main><h{level}>Lamps</h{level}></main>"
        qa_browser.open("/")
        with pytest.raises(StepFailed):
            qa_browser.check("button")
        assert agentqa_trial.trial.ledger.receipts[-1].found == f'none on the page "{title}" (/)'


def test_a_relation_shows_an_effect_only_if_it_did_not_hold_before(run):
    steps = CASES["sorted"].steps
    assert not run(prices(30, 9), *steps).check.held_before
    assert run(prices(9, 30), *steps).check.held_before
    typed = ["fill('textbox', '5')", "capture('mine', 'textbox')", "check(that='mine == 5')"]
    assert run("<input aria-label=Amount>", *typed).check.own_input


def test_each_way_of_not_fitting_is_named(run):
    with pytest.raises(StepFailed) as failure:
        run("".join(f"<div>{html}</div>" for html in MISFITS), "check(fits=True)")
    assert [words for words in MISFITS.values() if words not in str(failure.value)] == []


def test_a_state_shows_an_effect_only_if_the_action_brought_it(run):
    click, check = CASES["style"].steps
    assert not run(turns(".on {background: green}"), click, check).check.held_before
    assert run(turns("button {background: green}"), click, check).check.held_before


def test_receipts_tell_of_the_focus_a_fields_complaint_and_a_change_of_looks(run):
    assert run(turns(".on {background: green}"), "click('button')").observed.startswith("only looks changed: back")
    assert run(turns("button:hover {background: green}"), "click('button')").observed == "nothing changed"
    assert run(does(""), "press('Tab')").observed == 'focus: button "Go"'
    form = "<form><input aria-label=Name required><button>Send</button></form>"
    assert 'the error "Please fill' in run(form, "click('button')", "check(message='error')").observed
    refuses = does("out.role = 'alert'; out.innerText = 'Please enable at least one field.'")
    assert run(refuses, "click('button')", "check(message='error')").ok


def test_a_receipt_leaves_out_the_native_list_that_a_library_hides_beside_its_own(run):
    twin = "<select aria-hidden=true style=position:absolute;width:1px;height:1px><option>Red</select>"
    adds = does(f"out.innerHTML = '<button role=combobox>Pick one</button>{twin}'")
    assert run(adds, "click('button')").observed == '+ combobox = "Pick one"'
    assert "Red" not in run(adds, "click('button')", "check('main', text='Shop')").observed


def test_an_alert_that_demands_input_is_an_error_though_it_comes_in_a_dialog(run):
    refuses = does("out.role = 'alert'; out.innerText = 'Enter a name.'")
    for html in (refuses, f"<div role=dialog>{refuses}<button>Cancel</button></div>"):
        assert 'the error "Enter a name."' in run(html, "click('button \"Go\"')", "check(message='error')").observed
    invites = does("out.role = 'status'; out.innerText = 'Enter the code that we sent you.'")
    assert run(invites, "click('button')", "check(message='notice')").ok


@pytest.mark.parametrize(
    "field",
    [
        "<p style=display:flex><svg width=12 height=12><circle r=6 /></svg>{}</p>",
        "<div><label for=who>Name</label><input id=who><span>{}</span></div>",
        "<form><input aria-label=Name><small>{}</small></form>",
        "<div role=dialog>Add one <p><svg width=12 height=12 />{}</p><button>OK</button><button>No</button></div>",
    ],
)
def test_a_complaint_beside_an_icon_or_a_field_is_an_error_if_it_is_new_and_shown(run, field):
    def after_a_click(change, before=""):
        html = does(change) + field.format(f"<i id=why>{before}</i>")
        return run(html, """click('button "Go"')""", "check(message='error')")

    complain = "why.innerText = 'A name is required'"
    assert after_a_click(complain).observed == 'the latest action brought the error "A name is required"'
    with pytest.raises(StepFailed, match="some error"):
        after_a_click(f"{complain}; why.style.opacity = 0")
    with pytest.raises(StepFailed, match="some error"):
        after_a_click("why.after(document.createElement('br'), 'Lamp')", before="A name is required")


@pytest.mark.parametrize("hint", ["<small>{}</small>", "<p>{}</p>"])
def test_a_hint_that_comes_with_its_field_is_no_error(run, hint):
    def after_drawing(field):
        form = f"<div><input aria-label={field}>{hint.format('Must be at least 8 letters')}</div>"
        html = does(f"step.innerHTML = '{form}'") + "<div id=step><input aria-label=Name></div>"
        return run(html, "click('button')", "check(message='error')")

    assert after_drawing("Name").ok
    with pytest.raises(StepFailed, match="some error"):
        after_drawing("Password")


def test_what_was_not_sent_or_did_not_go(run):
    assert run(does(""), "click('button')", "check(sent='DELETE *', count=0)").check.bare_absence
    toast = does("out.role = 'status'; out.innerText = 'Saved'; setTimeout(() => out.innerText = '', 1100)")
    assert run(
        toast, "click('button')", "check(message='notice')", "check('status', text='Saved', gone=True)", wait=2
    ).ok
    with pytest.raises(StepFailed, match="it is still there"):
        run(does("out.innerText = 'Searching...'"), *CASES["briefly"].steps)


def test_a_toast_with_no_role_is_a_notice_and_a_form_is_none(run):
    toast = "<section aria-label=Notifications><ol id=tray></ol></section>" + does("tray.innerHTML += '<li>Saved'")
    assert run(toast, "click('button')", "click('button')", "check(message='notice')").ok
    form = "<div role=dialog style=position:fixed>Add a lamp to the list of lamps <select><option>Red</select><button>OK</button><button>No</button></div>"
    with pytest.raises(StepFailed, match="some notice, but found the question"):
        run(does(f"out.innerHTML = '{form}'"), "click('button')", "check(message='notice')")


def test_a_list_takes_no_piece_of_a_secret(run, agentqa_trial):
    agentqa_trial.trial.bench.hide("key", "tok-0123456789abcdef")
    taken = run("<p>tok-0123456789abcdef and tok-tree", "capture('keys', pattern='tok-.{4}', every=True)")
    assert taken.captured == {"keys": '["tok-tree"]'}
