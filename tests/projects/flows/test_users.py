import pytest


@pytest.mark.trial(setup="add a note")
@pytest.mark.parametrize("turn", ["first", "second", "third"])
def test_note_is_listed(qa_browser, turn):
    qa_browser.open()
    qa_browser.check(text="Note {{unique}}")


@pytest.fixture
def shopping():
    return {"item": "Lamp oil"}


@pytest.mark.trial(fixtures=["shopping"], setup={"flow": "add a note", "title": "{{shopping.item}}"})
def test_note_is_wrongly_expected_to_be_missing(qa_browser):
    qa_browser.open()
    qa_browser.check(absent="Lamp oil")
