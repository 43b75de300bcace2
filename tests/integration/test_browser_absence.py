"""An absence is about the whole thing: a select's options, undrawn rows and columns, and messages that have expired."""

import pytest

from pytest_agentqa import Settings, StepFailed

GRID = """<h1>Staff</h1><button onclick='this.innerText = `At ${grid.scrollLeft} ${grid.scrollTop}`'>Where</button>
<div role=grid id=grid style='width:400px;height:200px;overflow:auto'>
<div id=rows style='position:relative;width:800px;height:ROWSpx'></div></div><script>
const near = (count, size, from, span) => [...Array(count).keys()].filter((at) => (at + 1) * size > from && at * size < from + span);
(grid.onscroll = () => (rows.innerHTML = near(ROWS / 40, 40, grid.scrollTop, 200).map((row) =>
  `<div role=row style='position:absolute;width:800px;height:40px;top:${row * 40}px'>` + near(4, 200, grid.scrollLeft, 400).map((column) =>
  `<div role=gridcell style='position:absolute;width:200px;left:${column * 200}px'>${column == 1 ? "Same" : `r${row}c${column}`}</div>`).join("") + "</div>").join("")))()
</script>"""


@pytest.fixture
def page(site, qa_browser, agentqa_trial):
    def show(html, wait=0):
        site["/"] = html
        qa_browser.open("/")
        agentqa_trial.trial.bench.settings = Settings(wait=wait)

    return show


def test_an_absence_searches_the_options_of_a_select(page, qa_browser, agentqa_trial):
    page(
        """<h1>Order</h1><select aria-label=Item><option>tea<option id=pot>teapot<option hidden>urn</select>
        <button onclick='pot.remove()'>Sell out</button>"""
    )
    absences = [
        {"target": "combobox", "absent": "teapot"},
        {"absent": "teapot"},
        {"target": 'option "teapot"', "absent": True},
        {"text": "teapot", "absent": True},
    ]
    for check in absences:
        with pytest.raises(StepFailed, match="teapot"):
            qa_browser.check(**check)
    with pytest.raises(StepFailed):
        qa_browser.check("combobox", absent="tea")
    found = [receipt.found for receipt in agentqa_trial.trial.ledger.receipts if receipt.check]
    assert (found[0], found[-1]) == ('"teapot"', 'the value "tea"')
    qa_browser.check('option "teapot"')
    qa_browser.check("combobox >> option", count=2)
    qa_browser.check(absent="urn")
    qa_browser.click("button")
    for check in absences:
        assert not qa_browser.check(**check).check.held_before


def test_a_virtual_grid_is_searched_and_counted_whole_and_put_back(page, qa_browser):
    page(GRID.replace("ROWS", "480"))
    for check in ({"absent": "r11c3"}, {"target": 'row "r0c0"', "absent": "r0c3"}, {"target": "row", "count": 5}):
        with pytest.raises(StepFailed):
            qa_browser.check(**check)
    qa_browser.check("grid", absent="r12c0")
    qa_browser.click("button")
    qa_browser.check(text="At 0 0")
    assert qa_browser.check('gridcell "Same"', count=12).check.held_before
    qa_browser.scroll("grid", until="r9c3")
    qa_browser.check(text="r9c3")


def test_what_cannot_be_searched_whole_is_refused(page, qa_browser):
    page(GRID.replace("ROWS", "400000"))
    with pytest.raises(StepFailed, match="too long to search"):
        qa_browser.check("grid", absent="Bob")
    qa_browser.check("dialog", absent=True)
    page("<table aria-rowcount=90><tr><td>Ann</table>")
    with pytest.raises(StepFailed, match="90 rows"):
        qa_browser.check("table", absent="Bob")


def test_a_message_that_the_action_brought_is_not_absent_for_having_expired(page, qa_browser):
    page(
        """<script>const say = (words, ms) => { const toast = document.createElement('p'); toast.role = 'alert';
        toast.className = 'bad'; toast.innerText = words; main.append(toast); setTimeout(() => toast.remove(), ms) }</script>
        <main id=main><h1>People</h1><p id=bob>Bob</p><button onclick="say('Save failed', 50)">Quick</button>
        <button onclick="say('Saving…', 50)">Fine</button>
        <button onclick="bob.remove(); say('Bob was deleted', 50)">Delete</button></main><nav>Menu</nav>"""
    )
    qa_browser.click('button "Quick"')
    for check in (
        {"absent": "failed"},
        {"target": "main", "absent": "failed"},
        {"target": "alert", "absent": True},
        {"target": 'css ".bad"', "count": 0},
    ):
        with pytest.raises(StepFailed, match="latest action brought"):
            qa_browser.check(**check)
    qa_browser.check("navigation", absent="failed")
    qa_browser.click('button "Fine"')
    qa_browser.check("alert", absent=True)
    qa_browser.click('button "Delete"')
    qa_browser.check(absent="Bob")


def test_nor_is_one_that_expires_while_the_check_waits(page, qa_browser):
    page("<h1>People</h1><p role=alert id=note>Save failed<script>setTimeout(() => note.remove(), 1100)</script>", 2)
    with pytest.raises(StepFailed, match="latest action brought"):
        qa_browser.check(absent="failed")


def test_a_message_that_never_came_into_sight_satisfies_no_check(page, qa_browser):
    page(
        """<button onclick="note.innerText = 'Saved'; setTimeout(() => note.remove(), 50)">Save</button>
        <p id=note role=status style='position:fixed;left:-999px'></p>"""
    )
    qa_browser.click("button")
    with pytest.raises(StepFailed):
        qa_browser.check(text="Saved")
