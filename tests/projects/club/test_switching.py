"""One browser is given to three personas in turn. Run by integration/test_personas.py."""


def test_switching(qa_browser, qa_tools):
    qa_tools("persona").switch("robot")
    qa_browser.open("/mixed")
    qa_browser.check(text="Desk of robot")
    qa_browser.click("link")
    qa_browser.check(text="Desk of robot")
    for persona, shown in (("eve", "Eve"), ("anonymous", "nobody")):
        qa_tools("persona").switch(persona)
        qa_browser.check('heading "Club"')
        qa_browser.open("/spa")
        qa_browser.check(f'heading "{shown}"')
