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
}


def routes(html):
    return {"@/": f"<main><h1>Shop</h1>{html}</main>"}


@pytest.fixture
def run(site, qa_browser, agentqa_trial):
    """Takes steps on a page, and gives the last one's receipt."""

    def on(html, *steps):
        site["/"] = routes(html)["@/"]
        agentqa_trial.trial.bench.settings = Settings(wait=0.1)
        receipt = qa_browser.open("/")
        for step in map(StepRegistry({"browser": Browser}).read, steps):
            receipt = getattr(qa_browser, step.name)(**step.args)
        return receipt

    return on


def test_each_check_fails_live_on_its_bad_page(run):
    for case in CASES.values():
        with pytest.raises(StepFailed) as failure:
            run(case.bad, *case.steps)
        assert case.says in str(failure.value)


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


def test_a_relation_shows_an_effect_only_if_it_did_not_hold_before(run):
    steps = CASES["sorted"].steps
    assert not run(prices(30, 9), *steps).check.held_before
    assert run(prices(9, 30), *steps).check.held_before
    typed = ["fill('textbox', '5')", "capture('mine', 'textbox')", "check(that='mine == 5')"]
    assert run("<input aria-label=Amount>", *typed).check.own_input
