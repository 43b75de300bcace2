"""The same tasks as trial.toml, through the fixture. Every target is one that the page's view shows."""


def save_and_reload(browser):
    browser.click('button "Save"')
    browser.reload()


def test_mui(qa_browser):
    qa_browser.open("/mui")
    choices = {"Vessel": "Ferry", "Cargo": ["Grain", "Salt"], "Berth": "Berth 250", "Ports": ["Cork", "Oslo"]}
    for name, option in choices.items():
        qa_browser.select(f'combobox "{name}"', option)
    qa_browser.fill('slider "Speed"', "18")
    qa_browser.set_checked('switch "Insured"', True)
    save_and_reload(qa_browser)
    values = {"Vessel": "Ferry", "Cargo": "Grain, Salt", "Berth": "Berth 250", "Ports": "Cork, Oslo"}
    for name, value in values.items():
        qa_browser.check(f'combobox "{name}"', value=value)


def test_antd(qa_browser):
    qa_browser.open("/antd")
    qa_browser.select('combobox "Berth"', "Berth 120")
    qa_browser.select('combobox "Ports"', ["Cork", "Oslo"])
    qa_browser.fill('spinbutton "Crew"', "12")
    qa_browser.fill('textbox "Sails"', "2031-11-23")
    qa_browser.press("Enter")
    save_and_reload(qa_browser)
    qa_browser.check('combobox "Berth"', value="Berth 120")
    qa_browser.check('combobox "Ports"', value="Cork, Oslo")


def test_radix(qa_browser):
    qa_browser.open("/radix")
    qa_browser.select('combobox "Berth"', "Berth 70")
    qa_browser.set_checked('checkbox "Needs a tug"', True)
    qa_browser.fill('slider "Nights"', "7")
    qa_browser.click('listitem "permit.txt"', button="right")
    qa_browser.click('menuitem "Archive"')
    save_and_reload(qa_browser)
    qa_browser.check('combobox "Berth"', value="Berth 70")
    qa_browser.check('slider "Nights"', value="7")


def test_ag_grid(qa_browser):
    def show_the_wage():
        qa_browser.scroll("grid", until="Wage")
        qa_browser.scroll("grid", until="Sailor 60")

    qa_browser.open("/ag-grid")
    show_the_wage()
    qa_browser.click('row "Sailor 60" >> gridcell "100"', double=True)
    qa_browser.fill("spinbutton", "275")
    qa_browser.press("Enter")
    save_and_reload(qa_browser)
    show_the_wage()
    qa_browser.check('row "Sailor 60"', text="275")


def test_react_select(qa_browser):
    qa_browser.open("/react-select")
    for name, option in {"Berth": "Berth 250", "Ports": ["Cork", "Oslo"], "Tide": "Low"}.items():
        qa_browser.select(f'combobox "{name}"', option)
    save_and_reload(qa_browser)
    for name, value in {"Berth": "Berth 250", "Ports": "Cork, Oslo", "Tide": "Low"}.items():
        qa_browser.check(f'combobox "{name}"', value=value)


def test_tiptap(qa_browser):
    qa_browser.open("/tiptap")
    qa_browser.fill('textbox "Entry"', "Storm at ")
    qa_browser.click('button "Bold"')
    qa_browser.type("noon")
    save_and_reload(qa_browser)
    qa_browser.check('textbox "Entry"', value="Storm at noon")


def test_codemirror(qa_browser):
    script = "if (depth > 3) {\n  sail()\n}"
    qa_browser.open("/codemirror")
    qa_browser.fill('textbox "Script"', script)
    save_and_reload(qa_browser)
    qa_browser.check('textbox "Script"', value=script)


def test_monaco(qa_browser):
    query = "select count(*)\n  from cargo\nwhere port = 'Oslo'"
    qa_browser.open("/monaco")
    qa_browser.fill('textbox "Query"', query)
    qa_browser.check(absent="from cargo")  # What was typed is not the page's text.
    save_and_reload(qa_browser)
    qa_browser.check('textbox "Query"', value=query)


def test_date_picker(qa_browser):
    qa_browser.open("/date-picker")
    qa_browser.fill('textbox "Starts"', "11/23/2031")
    qa_browser.fill('group "Expires"', "01/14/2032")
    qa_browser.fill('group "Expires" >> spinbutton "Day"', "15")
    save_and_reload(qa_browser)
    qa_browser.check('textbox "Starts"', value="11/23/2031")


def test_chart(qa_browser):
    qa_browser.open("/chart")
    qa_browser.click('img "Tonnes by port"', position=(0.64, 0.6))
    save_and_reload(qa_browser)
    qa_browser.check(text="Chosen port: Cork")
