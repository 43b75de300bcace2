"""An exported recording runs under pytest-playwright alone."""

import json
import re
import shutil

import pytest
from support.club_app import ENVIRONMENT, Club, by_form
from support.differential import differences, plain_page
from support.servers import Response, redirect

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.recording import FORMAT, Recording
from pytest_agentqa.engine import recordings
from pytest_agentqa.tools.browser.export import helpers, playwright_module
from pytest_agentqa.tools.browser.export.code import Code

LAUNCH = """import pytest
from playwright.sync_api import expect
expect.set_options(timeout=1000)
@pytest.fixture(scope="session")
def browser_type_launch_args():
    return {"executable_path": %r}
"""
GALLERY = """<style>.card {border: 1px solid} svg {width: 9px; height: 9px} .badge {margin-left: 8px}
.glyph::before {content: "\\f0c7"} .hover {opacity: 0} .card:hover .hover {opacity: 1}</style>
<h1 style="text-transform: uppercase">Shop</h1>
<button>Active<span class=badge>5</span></button><button><i class=glyph></i> Store</button>
<a href=/in>Inbox (3)</a><a href=/lamp><h3>Lamp</h3><p>Bright and tall</p></a>
<details><summary>More</summary></details><div contenteditable aria-label=Story></div>
<label>Name * <input></label><input type=search placeholder=Find><input type=file aria-label=Photo>
<label><input type=checkbox hidden><div>Gift wrap</div><div>Free</div></label>
<div><label>Street</label><input></div><div><label>Size</label><button role=combobox>Small</button></div>
<div class=card><span>New</span><h3>Milk</h3><div class=hover><button>Edit</button>
  <button><svg class="lucide lucide-trash"></svg></button><button><svg><path d="M0 0"/></svg></button></div></div>
<div class=card><h3>Milk bread</h3><button>Edit</button><button><svg class="lucide lucide-trash"></svg></button></div>
<div><div class=row>Ann <button>Pick</button></div><div class=row>Anna <button>Pick</button></div></div>
<table><tr><th>Item<th>Price<th>Stock<tr><td>Pen<td><input type=number><td><input type=number>
  <tr><td><input value=Ink><td><input type=number><td><input type=number></table>
<ul><li><b>Leak #6</b> <button>Close</button><li><b>Rust #7</b> <button>Close</button></ul>
<div style="cursor: pointer">Blue</div><p role=alert>It failed</p>
<button>Add/Edit</button><button><svg class="lucide lucide-heart"></svg>12</button>"""
SHOP = """<h1>Shop</h1><div style="border: 1px solid"><h3>Lamp</h3><p id=state>Not Paid</p>
<button onclick="if (confirm('Sure?')) fetch('/pay', {method: 'POST'}).then(() => {%(pay)s})">Pay</button></div>
<table><tr><th>Price<tr><td>$9.50<tr><td>%(price)s</table><p>Total $1,009.50
<div><label>Size</label><button role=combobox id=size onclick="sizes.hidden = false">Small</button></div>
<div role=listbox id=sizes hidden onclick="size.innerText = '%(size)s'; hidden = true"><div role=option>Large</div></div>
<label><input type=checkbox hidden %(box)s>Gift wrap</label><input aria-label=Note %(note)s>
<p oncontextmenu="%(menu)s; return false">Tip</p><ul id=list></ul>
<script>setTimeout(() => fetch("/data").then(() => (list.innerHTML = "<li>%(late)s")), 50)</script>"""
GOOD = {"pay": "state.innerText = 'Paid'", "price": "$1,000.00", "size": "Large", "box": "", "note": ""}
GOOD |= {"menu": "this.remove()", "late": "Bo"}
BAD = {"pay": "", "price": "$8.00", "size": "Small", "box": "onclick='return false'", "note": "maxlength=1"}
BAD |= {"menu": "0", "late": "Ann"}
PRICES = {"do": "capture", "name": "prices", "target": 'columnheader ~"Price"', "every": True}
JOURNEYS = {
    "card": [
        {"do": "on_dialog", "accept": True},
        {"do": "click", "target": 'group "Lamp" >> button "Pay"', "sends": ["POST /pay"]},
        {"do": "check", "message": "question"},
        {"do": "check", "text": "Sure?"},
        {"do": "check", "sent": "POST /pay", "count": 1},
        {"do": "check", "target": 'group "Lamp"', "text": "Paid"},
    ],
    "relation": [
        PRICES,
        {"do": "capture", "name": "total", "pattern": r"Total (\S+)"},
        {"do": "check", "that": "prices == sorted(prices) and round(sum(p * 1.0 for p in prices), 2) == total"},
    ],
    "custom_list": [
        {"do": "select", "target": 'combobox beside "Size"', "option": "Large"},
        {"do": "check", "target": 'combobox beside "Size"', "value": "Large"},
    ],
    "hidden_checkbox": [
        {"do": "set_checked", "target": 'checkbox "Gift wrap"', "on": True},
        {"do": "check", "target": 'checkbox "Gift wrap"', "value": True},
    ],
    "typing": [
        {"do": "type", "target": 'textbox "Note"', "text": "{{unique}} {{today+1:%b %o}}"},
        {"do": "check", "target": 'textbox "Note"', "value": "{{unique}} {{today+1:%b %o}}", "focused": True},
    ],
    "gone": [
        {"do": "click", "target": 'text "Tip"', "button": "right", "position": [0.01, 0.5]},
        {"do": "check", "text": "Tip", "gone": True},
    ],
    "late_relation": [
        {"do": "capture", "name": "names", "target": "listitem", "every": True},
        {"do": "check", "that": "names == ['Bo']"},
        {"do": "check", "target": "list", "looks": "one\nname"},
    ],
    "amount_as_text": [
        {"do": "capture", "name": "last", "target": "table", "pattern": r"\$1,000\.00|\$8\.00"},
        {"do": "check", "that": "len(last) == 9 and last.startswith('$1')"},
    ],
    "late_row": [{"do": "check", "target": "list", "absent": "Ann"}],
}


def recording(name, *steps):
    return Recording(format=FORMAT, trial=f"trial.toml::{name}", digest="", criteria=(), steps=steps)


def save_and_reload(button):
    return recording(
        button,
        {"do": "open", "path": "/notes"},
        {"do": "click", "target": f'button "{button}"', "sends": ["POST /"]},
        {"do": "check", "text": "Saved"},
        {"do": "reload"},
        {"do": "check", "target": 'heading "Notes"'},
        {"do": "reload"},
        {"do": "check", "absent": "Saved"},
    )


def test_our_targets_and_text_are_what_the_exported_locators_find(site):
    site["/"] = GALLERY
    site["/dialog"] = (
        "<button>Save</button><dialog id=box><button>Save</button></dialog><script>box.showModal()</script>"
    )
    with plain_page() as page:
        page.goto(site.url)
        assert differences(page) == (43, [])
        page.goto(f"{site.url}/dialog")
        assert differences(page) == (2, [])


def test_a_card_of_fields_is_one_card_and_is_dragged_by_its_edge_to_below_the_window(site):
    rows = "<div><label>Step</label><input value={0}></div><div><label>Who</label><input></div>"
    card = f"""<div><div draggable=true ondragstart="window.held = parentNode" ondragover="return false"
        ondrop="parentNode.after(held)" style="border: 1px solid; padding: 20px; width: 200px; margin-bottom: 500px">
        {rows}<button>Remove</button></div></div>"""
    site["/"] = "<style>input {height: 90px} div + div > input {height: 9px}</style>" + "".join(
        map(card.format, ["Draft", "Review"])
    )
    with plain_page() as page:
        page.goto(site.url)

        def found(target):
            return eval(Code().locator(target), vars(helpers) | {"page": page})

        assert differences(page)[1] == []
        assert found("group").count() == 2
        assert found('group showing "Draft" >> button').count() == 1
        helpers.drag(found('group showing "Draft"'), found('group showing "Review"'))
        assert found("group >> nth=2 >> textbox >> nth=1").input_value() == "Draft"


@pytest.mark.slow
def test_exported_tests_pass_on_a_good_app_and_each_fails_on_a_broken_one(project, site):
    Club(site)
    site["/notes"] = """<h1>Notes</h1><form method=post><button formaction=/notes#form>Here</button>
        <button formaction=/save>Elsewhere</button></form>"""
    site["POST /notes"] = site["POST /save"] = "<h1>Saved</h1>"
    site["GET /save"] = Response(status=405)
    site["/good"], site["/bad"], site["POST /pay"], site["/data"] = SHOP % GOOD, SHOP % BAD, "{}", "{}"
    site["/old"] = redirect("/")
    switching = recording(
        "switching",
        {"do": "open"},
        {"do": "check", "target": 'heading "Hello ann"'},
        {"do": "persona.switch", "to": "chair"},
        {"do": "check", "text": "Hello chair", "where": {"whole": True, "under": 'A "label" {0}'}},
        {"do": "persona.switch", "to": "robot"},
        {"do": "open", "path": "/old", "redirects": "/"},
        {"do": "check", "text": "Hello robot"},
        {"do": "open", "new": "tab"},
        {"do": "check", "text": "Hello robot"},
        {"do": "open", "new": "session"},
        {"do": "check", "target": 'link "Log in"'},
        {"do": "persona.switch", "to": "anonymous"},
        {"do": "check", "target": 'link "Log in"'},
    )
    journeys = [
        recording(f"{app}_{name}", {"do": "open", "path": f"/{app}"}, *steps)
        for app in ("good", "bad")
        for name, steps in JOURNEYS.items()
    ]
    refused = recording("refused", {"do": "check", "accessible": True})
    for each in (*map(save_and_reload, ["Here", "Elsewhere"]), switching, *journeys, refused):
        project.write(f"__recordings__/trial.toml/{each.trial.partition('::')[2]}.json", recordings.dump(each))
    scenario = 'name = "switching"\ncriteria = ["x"]\nlogin_persona = "ann"\npersonas = ["chair", "robot"]'
    project.write("trial.toml", f'[[scenario]]\n{scenario}\ncontext = {{locale = "de-DE"}}')
    token = "{{secret.CLUB_TOKEN}}"
    chair = {
        "request": "/__test__/authenticate",
        "json": {"role": "chair"},
        "request_headers": {"X-Test-Secret": token},
    }
    personas = {"ann": by_form("ann"), "chair": chair, "robot": {"headers": {"Authorization": f"Bearer {token}"}}}
    project.configure(secrets=list(ENVIRONMENT), personas=personas)

    done = project.agentqa("export", "trial.toml", "-o", "test_exported.py", env=ENVIRONMENT)
    assert "refused can't be exported, since Playwright has nothing like accessible=" in done.stderr
    source = (project.root / "test_exported.py").read_text()
    assert not any(word in source for word in ("agentqa", "wait_for_timeout", *ENVIRONMENT.values()))
    project.write("test_exported.py", source.replace("timeout=15_000", "timeout=500").replace("() + 5", "() + 1"))
    project.write("conftest.py", LAUNCH % (shutil.which("chromium-headless-shell") or shutil.which("chromium")))
    alone = ["-p", "no:agentqa", "-p", "playwright", f"--base-url={site.url}", "--tb=short"]
    run = project.run(*alone, flag=False, cold=True, env=ENVIRONMENT)
    assert set(re.findall(r"^FAILED \S+::test_(\w+)", run.output, re.MULTILINE)) == {
        f"bad_{name}" for name in JOURNEYS
    }, run.output
    run.expect(1, passed=3 + len(JOURNEYS), failed=len(JOURNEYS))
    assert [write.path for write in site.writes if write.path in ("/notes", "/save")] == ["/save", "/notes"]


@pytest.mark.parametrize("relation", ["open('x')", "prices.__class__", "(lambda: 1)()", "2 ** prices", "f'{prices}'"])
def test_a_relation_is_never_copied_into_the_test_as_code(relation):
    with pytest.raises(UsageError, match="only the plugin can work out"):
        playwright_module([recording("a", PRICES, {"do": "check", "that": relation})])


def test_what_a_page_wrote_stays_a_literal():
    words = '''"""\'); import os # \\ {x}'''
    source = playwright_module([recording("a", {"do": "check", "text": words})]).source
    compile(source, "test_a.py", "exec")
    assert json.dumps(words) in source
