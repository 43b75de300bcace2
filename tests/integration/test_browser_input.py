"""Input arrives whole or the step says that it did not, and checks reach what takes a scroll or a hover."""

import pytest

from pytest_agentqa import StepFailed

BOXES = "<div>" + "<input maxlength=1 size=1 oninput='nextElementSibling?.focus()'>" * 4 + "</div>"
KEPT = {
    "a mask": ("<input oninput='value = value.replace(/(\\d{3})(\\d+)/, `($1) $2`)'>", "5551234", "(555) 1234"),
    "a late start": ("<input oninput='if (!window.awake) value = ``; awake = 1'>", "Ada", "Ada"),
    "keys alone": ("<input onbeforeinput='return event.data.length < 2'>", "Ada", "Ada"),
    "a chip": ("<input oninput='this.after(value); value = ``'>", "urgent,", ""),
    "boxes": (BOXES, "4711", "4"),
    "a stated limit": ("<input maxlength=3>", "Adaline", "Ada"),
}
LOST = {
    "ignored": "<input value=7 oninput='value = 7'>",
    "ignored, though part of the old value": "<input value=Lot150x oninput='value = defaultValue'>",
    "clamped": "<input type=number oninput='value = Math.min(value, 100)'>",
    "wiped soon after": "<input oninput='setTimeout(() => (value = ``), 30)'>",
    "sent to another field": "<input onfocus='other.focus()'><p><input id=other>",
}
LIST = """<label for=size>Sizes</label><button id=size role=combobox aria-expanded=false>Size 1</button>
<p><span>Size 40</span></p><div id=list role=listbox aria-multiselectable=true hidden style="height:100px;overflow:auto;position:absolute;background:white">
<div id=rows style="height:1000px;width:99px"></div></div><script>
const chosen = new Set(["Size 1"]);
function draw() {
  const first = Math.floor(list.scrollTop / 20);
  rows.innerHTML = [1, 2, 3, 4, 5].map((n) => `<div role=option aria-selected=${chosen.has(`Size ${first + n}`)}
    style="position:absolute;top:${(first + n - 1) * 20}px">Size ${first + n}</div>`).join("");
  size.textContent = [...chosen].join(", ");
}
const show = (open) => { list.hidden = !open; size.ariaExpanded = open; draw(); };
size.onclick = () => show(list.hidden);
onkeydown = () => show(false);
list.onscroll = draw;
list.onclick = ({target}) => { chosen.delete(target.textContent) || chosen.add(target.textContent); draw(); };
</script>"""
LAZY = """<h1>Lamp</h1><div style="height:3000px"></div><section aria-label=Reviews id=reviews style="min-height:40px"></section><script>
new IntersectionObserver(([{isIntersecting}]) => isIntersecting && setTimeout(() => (reviews.textContent = "It flickers"), 30)).observe(reviews)</script>"""


@pytest.fixture
def show(site, qa_browser):
    def show(body):
        site["/"] = f"<!doctype html><title>Input</title>{body}"
        return qa_browser.open("/")

    return show


def test_fill_reads_the_field_back(show, qa_browser):
    for body, value, held in KEPT.values():
        show(body)
        qa_browser.fill("textbox >> nth=1", value)
        qa_browser.check("textbox >> nth=1", value=held)
    assert "3 characters at most" in qa_browser.fill("textbox", "Adaline").text
    for body in LOST.values():
        show(body)
        with pytest.raises(StepFailed, match="did not keep the value"):
            qa_browser.fill('css "input" >> nth=1', "150")


def test_editors_and_keys(show, qa_browser):
    show("""<div id=code style="height:60px"></div><input value=a onkeydown="keys.append(event.key)"><p id=keys>Keys </p><script>
    code.editContext = new EditContext(); code.editContext.ontextupdate = () => (code.textContent = code.editContext.text)</script>""")
    qa_browser.fill("textbox >> nth=1", "select 2")
    qa_browser.type("bc", "textbox >> nth=2")
    qa_browser.check("textbox", value="select 2")
    qa_browser.check("textbox", value="abc")
    qa_browser.check(text="Keys bc", absent="select 2")


def test_a_date_in_parts(show, qa_browser):
    parts = (f"<span role=spinbutton aria-label={name} contenteditable>00</span>" for name in ("Month", "Day"))
    show(f"<div role=group aria-label=Due>{'/'.join(parts)}</div>")
    qa_browser.fill('group "Due"', "11/23")
    qa_browser.check('spinbutton "Day"', value="23")
    with pytest.raises(StepFailed, match="in this order: Month, Day"):
        qa_browser.fill('group "Due"', "2031-11-23")


def test_a_slider_that_is_no_input(show, qa_browser):
    show(
        """<div role=slider tabindex=0 aria-valuenow=4 onkeydown="ariaValueNow -= event.key == `ArrowUp` ? -2 : 2">Nights</div>"""
    )
    assert 'typed "8"' in qa_browser.fill("slider", "8").text
    with pytest.raises(StepFailed, match="do not bring it to 5"):
        qa_browser.fill("slider", "5")


def test_a_long_drawn_list_of_several_choices(show, qa_browser):
    show(LIST)
    qa_browser.select('combobox "Sizes"', ["Size 40", "Size 3"])
    qa_browser.select('combobox "Sizes"', "Size 3")
    qa_browser.check('combobox "Sizes"', value="Size 40, Size 3")
    qa_browser.check("listbox", absent=True)


def test_checks_reach_what_takes_a_scroll_a_hover_or_a_copy(show, qa_browser):
    show(LAZY)
    qa_browser.check(text="It flickers")
    show(LAZY)
    with pytest.raises(StepFailed, match="It flickers"):
        qa_browser.check('region "Reviews"', absent="flickers")
    show("""<style>a {visibility: hidden} p:hover a {visibility: visible}</style><p>Ann <a href=#>Delete</a></p>
    <button oncopy="event.clipboardData.setData('text/plain', 'SAVE10'); return false" onclick="getSelection().selectAllChildren(this); document.execCommand('copy')">Copy</button>""")
    qa_browser.check('link "Delete"')
    assert "copied to the clipboard: SAVE10" in qa_browser.click("button").text
    qa_browser.check("clipboard", text="SAVE10")
    qa_browser.check(absent="SAVE10")
    assert qa_browser.capture("coupon", "clipboard").captured == {"coupon": "SAVE10"}
    with pytest.raises(StepFailed):
        qa_browser.check("clipboard", absent="SAVE10")


def test_scrolling_sideways_and_to_a_target(show, qa_browser):
    show("""<div role=region style="width:200px;overflow:auto" onscroll="at.textContent = `Left ${scrollLeft}`"><p style="width:900px">Wide</div>
    <p id=at style="margin-bottom:3000px"><h2>End</h2><script>onscroll = () => (at.textContent = "Gone down")</script>""")
    assert "Left 180" in qa_browser.scroll("region", right=True).text
    assert "Gone down" in qa_browser.scroll('heading "End"').text
    with pytest.raises(StepFailed, match="shares from 0 to 1"):
        qa_browser.click("heading", position=(40, 10))


def test_a_drop_on_what_lets_the_pointer_through(show, qa_browser):
    show("""<button onmousedown="paint.style.pointerEvents = `none`">Sand</button><p><button id=paint>Paint</button>
    <script>onmouseup = (event) => document.body.append(`Below ${event.clientY > paint.offsetTop}`)</script>""")
    assert "Below true" in qa_browser.drag('button "Sand"', 'button "Paint"').text


def test_staying_at_a_prompt_keeps_the_page(show, qa_browser):
    show("<input><script>onbeforeunload = (event) => event.preventDefault()</script>")
    qa_browser.fill("textbox", "half a thought")
    for leave in (qa_browser.reload, qa_browser.back, lambda: qa_browser.open("/other")):
        qa_browser.on_dialog(False)
        assert "dismissed" in leave().text
        qa_browser.check("textbox", value="half a thought")
