"""Everything that a page can hold is worked live and then replayed. The server's own state is the observer."""

import json

import pytest
from support.model import fly, submit
from support.servers import Response

PAGE = """<title>%(name)s</title><meta name=viewport content="width=device-width">
<script>
const did = (value) => fetch("%(origin)s/did/%(name)s", {method: "POST", body: value}).then((reply) => reply.text())
  .then((text) => (document.getElementById("out").innerText = `Server has ${text}`));
</script>%(body)s<p id=out style="margin-bottom:300px"></p>"""
SHADOW = """<div id=host></div><script>
const outer = host.attachShadow({mode: "open"}); outer.innerHTML = "<span></span>";
const inner = outer.firstChild.attachShadow({mode: "closed"}); inner.innerHTML = "<input aria-label=Deep><button>Send</button>";
inner.lastChild.onclick = () => did(inner.firstChild.value);</script>"""
CUSTOM_SELECT = """<div role=combobox aria-label=Size tabindex=0 onclick="setTimeout(() => (sizes.hidden = false), 50)">Choose</div>
<ul role=listbox id=sizes hidden onclick="did(event.target.innerText); this.hidden = true"><li role=option>Small<li role=option>Large</ul>"""
NESTED_SELECT = """<div role=combobox aria-label=Size tabindex=0 onclick="sizes.hidden = false">Choose
<ul role=listbox id=sizes hidden onclick="did(event.target.innerText)"><li role=option>Small<li role=option>Large</ul></div>"""
SHIFTING_LIST = """<div role=combobox aria-label=Size tabindex=0 onclick="sizes.hidden = false">Choose</div>
<div role=listbox id=sizes hidden onclick="did(event.target.innerText); this.hidden = true"><div id=arrow hidden>^</div>
<div id=options style="height:100px;overflow:auto" onscroll="arrow.hidden = false"></div></div><script>
options.innerHTML = Array.from({length: 30}, (_, n) => `<div role=option>Size ${n}</div>`).join("")</script>"""
VIRTUAL = """<div id=box style="height:200px;overflow:auto;position:relative"><div id=rows style="height:20000px"></div></div><script>
(box.onscroll = () => { const first = Math.floor(box.scrollTop / 20);
  rows.innerHTML = Array.from({length: 11}, (_, n) => `<button onclick="did(${first + n})"
    style="position:absolute;height:20px;top:${(first + n) * 20}px">Item ${first + n}</button>`).join(""); })();</script>"""
POINTER_DRAG = """<div style="width:80px" onmousedown="window.held = 1">Card</div><h2 style="margin:90px" onmouseup="held && did('moved')">Done</h2>"""
CARDS = "".join(
    f"<div class=card><b>{name}</b><div><button onclick=\"did('{name}')\">Pick</button></div></div>"
    for name in ("Ann", "Bo")
)
STRETCHED = """<style>a::after {content: ""; position: absolute; inset: 0}</style>
<div style="position:relative"><h2>Lamp</h2><a href=# aria-label=Open onclick="did('card')"></a></div>"""
UPLOAD = 'onchange="this.files[0].text().then(did)"'

# name: the page, the steps, and what the server must then hold
CONTROLS = {
    "confirm": (
        "<button onclick=\"confirm('Sure?') && did('yes')\">Go</button>",
        ["on_dialog(True)", "click('button')"],
        "yes",
    ),
    "list_that_shifts_when_scrolled": (SHIFTING_LIST, ["select('combobox', 'Size 20')"], "Size 20"),
    "confirm_dismissed": ("<button onclick=\"did(confirm('Sure?'))\">Go</button>", ["click('button')"], "false"),
    "prompt": (
        "<button onclick=\"did(prompt('Name?'))\">Go</button>",
        ["on_dialog(True, 'Ada')", "click('button')"],
        "Ada",
    ),
    "alert_on_load": (
        "<script>alert('Hi')</script><button onclick=\"did('on')\">Go</button>",
        ["check(text='Hi')", "click('button')"],
        "on",
    ),
    "modal": (
        "<button onclick='box.showModal()'>Delete</button><dialog id=box><button onclick=\"box.close(); did('gone')\">Delete</button></dialog>",
        ["click('button \"Delete\"')"] * 2,
        "gone",
    ),
    "new_tab": (
        "<a href=/inner/new_tab target=_blank>Open</a>",
        ["click('link')", "click('button \"Inner\"')"],
        "inner",
    ),
    "popup_and_back": (
        "<button onclick=\"window.open('/inner/popup')\">Open</button><button onclick=\"did('back')\">Here</button>",
        ["click('button \"Open\"')", "check('button \"Inner\"')", "tab(2, close=True)", "click('button \"Here\"')"],
        "back",
    ),
    "frame": (
        "<div style='height:1500px'></div><iframe title=Pay src=/inner/frame></iframe>",
        ["click('iframe \"Pay\" >> button')"],
        "inner",
    ),
    "other_origin_frame": (
        "<iframe src=OTHER/inner/other_origin_frame></iframe>",
        ["fill('textbox', 'far')", "click('button \"Inner\"')"],
        "far",
    ),
    "shadow": (SHADOW, ["fill('textbox \"Deep\"', 'down')", "click('button \"Send\"')"], "down"),
    "hidden_upload": (
        f"<label>Attach<input type=file hidden {UPLOAD}></label>",
        ["upload('label \"Attach\"', 'cv.txt')"],
        "my life",
    ),
    "chooser_upload": (
        f"<button onclick='pick.click()'>Browse</button><div hidden><input id=pick type=file {UPLOAD}></div>",
        ["upload('button \"Browse\"', 'cv.txt')"],
        "my life",
    ),
    "download": (
        "<a href=/report.csv>Export</a><button onclick=\"did('read')\">Next</button>",
        ["click('link')", "check('download \"report.csv\"', text='lamp,7')", "click('button')"],
        "read",
    ),
    "select": (
        "<select aria-label=Size onchange='did(value)'><option>-<option value=l>Large (L)</select>",
        ["select('combobox', 'Large')"],
        "l",
    ),
    "custom_select": (CUSTOM_SELECT, ["select('combobox \"Size\"', 'Large')"], "Large"),
    "select_with_its_list_inside": (NESTED_SELECT, ["select('combobox', 'Large')"], "Large"),
    "date": (
        "<input type=date aria-label=Day onchange='did(value)'>",
        ["fill('label \"Day\"', '2031-02-03')"],
        "2031-02-03",
    ),
    **{
        f"drawn_slider_{level}": (
            "<div style='width:1px;height:1px;overflow:hidden;position:relative'>"
            "<input type=range min=1 max=9 style='margin:0' onkeyup='did(value)'></div>",
            [f"fill('slider', {level})"],
            str(level),
        )
        for level in (1, 4)
    },
    "range": ("<input type=range aria-label=Level onchange='did(value)'>", ["fill('slider', 80)"], "80"),
    "styled_checkbox": (
        "<label><input type=checkbox hidden onchange='did(checked)'>Agree</label>",
        ["set_checked('checkbox \"Agree\"', True)"],
        "true",
    ),
    "hover_menu": (
        "<style>nav a {display:none} nav:hover a {display:block}</style><nav><span>More</span><a href=# onclick=\"did('quit')\">Quit</a></nav>",
        ["hover('text \"More\"')", "click('link \"Quit\"')"],
        "quit",
    ),
    "html_drag": (
        "<div draggable=true>Card</div><h2 ondragover='event.preventDefault()' ondrop=\"did('dropped')\">Done</h2>",
        ["drag('text \"Card\"', 'heading \"Done\"')"],
        "dropped",
    ),
    "pointer_drag": (POINTER_DRAG, ["drag('text \"Card\"', 'heading \"Done\"')"], "moved"),
    "editable": (
        "<div contenteditable onblur='did(innerText)'>Old <b>words</b></div>",
        ["fill('textbox', 'New')", "press('Tab')"],
        "New",
    ),
    "clickable_div": (
        "<div id=tile>Blue</div><script>tile.addEventListener('click', () => did('blue'))</script>",
        ["click('e1')"],
        "blue",
    ),
    "icon_button": (
        "<button onclick=\"did('bin')\"><svg class=icon-trash width=9 height=9></svg></button><button>Other</button>",
        ["click('e1')"],
        "bin",
    ),
    "cards": (f"<div>{CARDS}</div>", ["click('e2')"], "Bo"),
    "virtual_list": (VIRTUAL, ["scroll(until='Item 77')", "click('button \"Item 77\"')"], "77"),
    "scripts": (
        "<div dir=rtl><label>الاسم <input id=field></label><button onclick='did(field.value)'>保存する</button></div>",
        ["fill('textbox \"الاسم\"', 'שלום 🌍')", "click('button \"保存\"')"],
        "שלום 🌍",
    ),
    "sliding_in": (
        "<style>@keyframes in {from {transform: translateX(600px)}}</style><button style='animation: in .4s' onclick=\"did('still')\">Go</button>",
        ["click('button')"],
        "still",
    ),
    "under_a_sticky_bar": (
        "<div style='position:fixed;bottom:0;height:200px;width:100%;background:red'>Bar</div><div style='height:600px'></div>"
        "<button onclick=\"did('clear')\">Go</button><div style='height:900px'></div>",
        ["click('button')"],
        "clear",
    ),
    "image_map": (
        "<div style='height:1500px'></div><img usemap=#plan width=200 height=100 src='data:image/svg+xml,<svg xmlns=\"http://www.w3.org/2000/svg\"/>'>"
        "<map name=plan><area alt=Hall coords=0,0,99,99 href=# onclick=\"did('hall')\">"
        "<area alt=Tower shape=circle coords=160,30,20 href=# onclick=\"did('tower')\"></map>",
        ["click('link \"Tower\"')"],
        "tower",
    ),
    "stretched_link": (STRETCHED, ["click('heading \"Lamp\"')"], "card"),
    "empty_stretched_link": (STRETCHED, ["click('link \"Open\"')"], "card"),
    "right_click": (
        "<h2 oncontextmenu='did(event.button + ` ` + event.shiftKey); return false'>File</h2>",
        ["click('heading', button='right', modifiers=['Shift'])"],
        "2 true",
    ),
    "position": (
        "<canvas width=200 height=100 onclick='did([event.offsetX, event.offsetY])'></canvas>",
        ["click('canvas', position=(0.25, 0.5))"],
        "50,50",
    ),
    "one_time_code": (
        "<p>Key JBSWY3DPEHPK3PXP</p><input onchange='did(/^\\d{6}$/.test(value))'>",
        ["capture('key', pattern='Key (\\\\w+)')", "type('{{totp.key}}', 'textbox')", "press('Tab')"],
        "true",
    ),
    "link_on_hover": (
        "<style>li a {display:none} li:hover a {display:inline}</style><ul><li>Ann <a href=# onclick=\"did('Ann')\">Edit</a>"
        "<li>Bo <a href=# onclick=\"did('Bo')\">Edit</a></ul>",
        ["click('e2')"],
        "Bo",
    ),
    "clipboard": (
        "<button onclick=\"navigator.clipboard.writeText('SAVE10')\">Copy</button><input oninput='did(value)'>",
        ["click('button')", "check('clipboard', value='SAVE10')", "press('ControlOrMeta+v', 'textbox')"],
        "SAVE10",
    ),
    "phone": ("<button onclick='did(innerWidth)'>Go</button>", ["click('button')"], "390"),
}


@pytest.mark.slow
def test_each_control_is_worked_live_and_in_replay(project, new_site, model):
    site, other, held = new_site(), new_site(), {}
    far = other.url.replace("127.0.0.1", "localhost")

    def receive(request):
        held[request.path.removeprefix("/did/")] = request.body.decode()
        return Response(request.body, headers={"Access-Control-Allow-Origin": "*"})

    inner = "<input id=field value=inner><button onclick='did(field.value)'>Inner</button>"
    site["/report.csv"] = Response(
        "item,count\nlamp,7\n", headers={"Content-Disposition": "attachment", "Content-Type": "text/csv"}
    )
    site["/inner/popup"] = inner
    scenarios, replies = "", {}
    for name, (body, steps, expected) in CONTROLS.items():
        site[f"/{name}"] = PAGE % {"name": name, "origin": site.url, "body": body.replace("OTHER", far)}
        site[f"/inner/{name}"] = other[f"/inner/{name}"] = PAGE % {"name": name, "origin": site.url, "body": inner}
        site[f"POST /did/{name}"] = receive
        scenarios += f'[[scenario]]\nname = "{name}"\nstarting_url = "/{name}"\ncriteria = ["It works"]\n'
        if name == "phone":
            scenarios += 'device = "iPhone 13"\n'
        replies[name] = fly(*steps, f"check(text={f'Server has {expected}'!r})")
    model.will(
        *[lambda request: replies.pop(request["messages"][1]["content"].split("'/")[1].split("'")[0], submit())] * 200
    )
    project.write("trial.toml", scenarios)
    project.write("cv.txt", "my life")
    project.configure(url=site.url, uploads=["*.txt"], wait=3, trace="off")

    for mode, options in (("live", {"model": model}), ("replay", {})):
        held.clear()
        run = project.run(seconds=240, **options)
        stumbles = [
            (trial["id"], receipt["step"], receipt["observed"])
            for trial in run.report["trials"]
            for receipt in run.receipts(trial)
            if "status" in receipt
        ]
        assert not stumbles, "\n".join(map(json.dumps, stumbles))
        assert held == {name: expected for name, (_, _, expected) in CONTROLS.items()}
        assert {trial["mode"] for trial in run.expect(0, passed=len(CONTROLS)).report["trials"]} == {mode}
    targets = {path.stem: json.loads(path.read_text())["steps"][1].get("target") for path in project.recordings}
    assert (targets["cards"], targets["icon_button"]) == ('group "Bo" >> button "Pick"', 'button icon "trash"')
