"""The viewer's pages, of which one is the report."""

import pytest

PAGES = [
    "",
    "runs/all/#trial=trial.toml::cart The total is $77.00",
    "recording?path=__recordings__/trial.toml/cart.json",
    "dataset?path=assistant.dataset.json",
]


def check_each_page(browser):
    for page in PAGES:
        browser.open(page)
        browser.check(fits=True, accessible=True)


@pytest.mark.trial
def test_wide_and_light(qa_browser):
    check_each_page(qa_browser)


@pytest.mark.trial(context={"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"})
def test_narrow_and_dark(qa_browser):
    check_each_page(qa_browser)
