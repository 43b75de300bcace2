"""What a recording calls a control, and whether a replay finds that one, and no other, on a page that has changed."""

import json
from dataclasses import dataclass

from support.batches import Change, record_and_replay

PAGE = """<style>.card {border: 1px solid; margin: 4px} svg {width: 9px; height: 9px}</style>
<main>%s</main><p id=out></p><script>
const did = (what) => { out.innerText = `Did ${what}`; return false }</script>"""


@dataclass
class Case:
    """On both pages, the right control says "Did it"."""

    steps: list
    before: str
    after: str
    target: str
    """What the first step is recorded with."""
    outcome: str = "same"
    """same: found by its target. relocated: found by its facts. refused: nothing is done. failed: a check fails."""
    criterion: str = "It works"


def button(words, what="it", more=""):
    return f"<button {more} onclick=\"return did('{what}')\">{words}</button>"


def icon(name, what="wrong"):
    return button(f"<svg class='lucide lucide-{name} h-4'></svg>", what)


def card(title, *more):
    return f"<div class=card><div>High</div><h3>{title}</h3><p>Some words</p><div>{''.join(more)}</div></div>"


def field(more, what="it"):
    return f"<input {more} oninput=\"did('{what}')\">"


def labelled(label, more, what="wrong"):
    return f"<div><label>{label}</label>{field(more, what)}</div>"


def link(words, address, what="it"):
    return f"<a href={address} onclick=\"return did('{what}')\">{words}</a> "


def click(target):
    return [f"click({target!r})"]


def fill(target):
    return [f"fill({target!r}, 'x')"]


def renamed(old, new, outcome, more="", **details):
    return Case(click("e1"), button(old, more=more), button(new, more=more), f'button "{old}"', outcome, **details)


MILK, EGGS = card("Milk", icon("pen"), icon("trash-2", "it")), card("Eggs", icon("pen"), icon("trash-2"))
EDITABLE = f"<div class=card><input value=%s>{icon('x', '%s')}</div>"
TWIN = button("Go", "wrong")
SEARCH = "<h1>Devices</h1>" + field("placeholder='%s'")


def relabelled_list(options, outcome):
    def choice(label, words):
        listed = "".join(f"<option>{word}" for word in words.split())
        return f"<div><label>{label}</label><select onchange=\"did('it')\">{listed}</select></div>"

    steps, target = ["select('combobox beside \"Sort\"', 'Date')"], 'combobox beside "Sort"'
    return Case(steps, choice("Sort", "Title Date Size"), choice("Order", options), target, outcome)


def native_list(*options):
    listed = "".join(f"<option>{option}" for option in options)
    return f"<select aria-label=Owner onchange=\"did('it')\">{listed}</select>"


def drawn_list(right, other):
    options = "".join(
        f"<li role=option onclick=\"did('{what}')\">{words}" for words, what in ((other, "no"), (right, "it"))
    )
    return f"<ul role=listbox aria-label=Owner>{options}</ul>"


def chosen(role, words, before, after, outcome="same"):
    return Case([f"select('{role}', {words!r})"], before, after, f'{role} "Owner"', outcome)


def counted_icons(likes, replies):
    drawn = "<svg class='lucide lucide-{}'></svg>{}".format
    return button(drawn("heart", likes)) + button(drawn("reply", replies), "wrong")


def numbered(*values, right):
    rows = (
        f"<div class=card><span>{number}</span>{field(f'value={value!r}', 'it' if value == right else 'wrong')}</div>"
        for number, value in enumerate(values, 1)
    )
    return "".join(rows)


def section(title, *more):
    return f"<section class=card><h2>{title}</h2>{''.join(more)}</section>"


def dialog(title):
    close = "<button onclick=\"did('it'); this.parentNode.remove()\">Create</button>"
    return f"<div role=dialog aria-labelledby=t><h2 id=t>{title}</h2><input aria-label=Name>{close}</div>"


def titled(old, new, outcome, more="", **details):
    pages = (f"<h1>{title}</h1>{button('Go')}{more}" for title in (old, new))
    return Case(
        [f"check('heading \"{old}\"')", *click("button >> nth=1")], *pages, f'heading "{old}"', outcome, **details
    )


def in_a_list(old, new, outcome, criterion):
    pages = (f"<ul><li>{'<li>'.join(names.split())}</ul>{button('Go')}" for names in (old, new))
    return Case([f"check('list', text={old!r})", *click("button")], *pages, "list", outcome, criterion)


TRACKS = "".join(
    f"<span class=track style='display: block; height: 9px' onmousedown=\"did('{what}')\"></span>"
    for what in ("it", "wrong")
)

CASES = {
    "a_count_that_the_pilot_left_out_in_a_card": Case(
        click('link "Closed"'),
        card("Milk", link("2 Closed", "/closed"), icon("pen")) + card("Eggs", icon("pen")),
        card("Milk", link("3 Closed", "/closed"), icon("pen")) + card("Eggs", icon("pen")),
        'group "Milk" >> link ~"Closed"',
    ),
    "a_heading_whose_name_has_more_than_its_text": Case(
        ["check(text='Notes')", *click("button")],
        *[f"<h2>Notes <a href=/edit aria-label=Edit><svg></svg></a></h2>{button('Go')}"] * 2,
        "main >> heading",
    ),
    "a_box_with_no_role_or_words": Case(click('css ".track" >> nth=1'), TRACKS, TRACKS, 'css ".track" >> nth=1'),
    "a_card_known_by_its_number": Case(
        fill('group "2" >> textbox'),
        numbered("Size", "Price", right="Price"),
        numbered("Colour", "Size", "Price", right="Price"),
        'group showing "Price" >> textbox',
    ),
    "a_new_card_known_by_its_number": Case(
        fill('group "2" >> textbox'),
        numbered("Size", "", right=""),
        numbered("Size", "Colour", "", right=""),
        "textbox >> nth=2",
        "relocated",
    ),
    "cards_known_by_number_alone": Case(
        fill('group "2" >> textbox'),
        numbered("", "", right=""),
        numbered("", "", "", right=""),
        "textbox >> nth=2",
        "refused",
    ),
    "a_check_of_a_card_by_its_place": Case(
        ["check('group >> nth=1', text='High')", *click("e2")],
        MILK + EGGS,
        card("Tea").replace("High", "Low") + MILK + EGGS,
        'group "Milk"',
    ),
    "cards_in_wrappers_with_no_box": Case(
        ["check('main', text='High')", *click("e2")],
        MILK + EGGS,
        "".join(f"<div style='display: contents'>{each}</div>" for each in (MILK, EGGS)),
        "main",
        criterion="Milk is urgent",
    ),
    "a_check_of_which_card_leads": Case(
        ["check('group >> nth=1', text='Milk')"], MILK + EGGS, EGGS + MILK, "group >> nth=1", "failed"
    ),
    "a_check_of_a_place_in_an_order": Case(
        ["check('group >> nth=1', text='High')"],
        MILK + EGGS,
        EGGS.replace("High", "Low") + MILK,
        "group >> nth=1",
        "failed",
        "The cards are sorted",
    ),
    "a_dialog_with_another_title": Case(
        [*click('dialog "New plan" >> button "Create"'), "check('dialog \"New plan\"', absent=True)"],
        dialog("New plan"),
        dialog("Plan ahead"),
        'dialog >> button "Create"',
    ),
    "a_dialog_of_another_record": Case(
        ["check('dialog \"Edit Milk\"')"],
        MILK + EGGS + dialog("Edit Milk"),
        MILK + EGGS + dialog("Edit Eggs"),
        'dialog "Edit Milk"',
        "failed",
    ),
    "a_page_with_another_title": titled("Dashboard", "Home overview", "relocated"),
    "a_title_that_is_asked_for": titled("Dashboard", "Overview", "failed", criterion="It opens the Dashboard"),
    "a_title_that_tells_an_outcome": titled("Order confirmed", "Your order", "failed"),
    "a_title_that_now_tells_one": titled("Your order", "Order not found", "failed"),
    "a_title_that_still_says_empty": titled("Your cart is empty", "Nothing in your cart yet", "relocated"),
    "a_title_that_no_longer_says_empty": titled("Your cart is empty", "Your cart is not empty", "failed"),
    "a_title_of_something_else_that_is_empty": titled("No orders yet", "No open orders", "failed"),
    "a_quoted_title_that_says_empty": titled("No orders yet", "No orders", "failed", criterion='"No orders yet"'),
    "a_title_that_names_a_filter": titled("Open tasks", "Late tasks", "failed", button("Open") + button("Late")),
    "a_title_over_other_things": Case(
        ["check('heading \"Basket\"')"],
        f"<h1>Basket</h1>{button('Pay')}",
        f"<h1>Account</h1>{button('Log in')}",
        'heading "Basket"',
        "failed",
    ),
    "a_section_with_another_title": Case(
        [
            "check('group \"Shopping\"', text='Milk')",
            *click('group "Shopping" >> group "Milk" >> button icon "trash2"'),
        ],
        section("Shopping", MILK, EGGS) + section("Chores", "None"),
        section("To buy", EGGS, MILK) + section("Chores", "None"),
        'group "Shopping"',
        "relocated",
    ),
    "a_title_that_stayed": Case(
        [*click('button "Go"'), "check('heading \"Payment\"')"],
        "<h1 id=h>Shipping</h1><button onclick=\"h.innerText = 'Payment'\">Go</button>",
        "<h1 id=h>Basket</h1><button onclick=\"h.innerText = 'Shipping'\">Go</button>",
        'button "Go"',
        "failed",
    ),
    "a_section_that_has_gone": Case(
        ["check('group \"Shopping\"', text='Milk')"],
        section("Shopping", MILK, EGGS) + section("Chores", "None"),
        section("Chores", MILK, EGGS),
        'group "Shopping"',
        "failed",
    ),
    "the_one_field_that_is_left": Case(
        fill("e2"),
        field("placeholder='Your story title'", "wrong") + field("placeholder='Describe your story'"),
        field("placeholder='Give your story a title'", "wrong") + field("placeholder='Sum it up'"),
        'textbox "Describe your story"',
        "relocated",
    ),
    "a_list_with_another_label_and_the_same_options": relabelled_list("Title Date Size", "relocated"),
    "a_list_with_another_label_and_other_options": relabelled_list("Owner Date Team", "refused"),
    "an_option_named_in_part": chosen("listbox", "Ann Lee", *[drawn_list("<div>AL</div> Ann Lee", "Bo")] * 2),
    "an_option_that_has_gone": chosen(
        "listbox", "Ann Lee", drawn_list("AL Ann Lee", "Bo"), drawn_list("Cy", "Bo, for Ann Lee"), "refused"
    ),
    "a_drawn_option_with_a_count": chosen("listbox", "Ann", drawn_list("Ann (3)", "Bo"), drawn_list("Ann (4)", "Bo")),
    "a_native_option_with_a_count": chosen(
        "combobox", "Ann", native_list("Bo", "Ann (3)"), native_list("Bo", "Ann (4)")
    ),
    "an_icon_with_a_count": Case(
        click('button "3"'), counted_icons(likes=3, replies=1), counted_icons(likes=4, replies=3), 'button icon "heart"'
    ),
    "a_check_of_an_icons_count": Case(
        ["check('e1')"], counted_icons(likes=3, replies=1), counted_icons(likes=4, replies=1), 'button "3"', "failed"
    ),
    "a_scroll_to_part_of_a_name": Case(
        [*click('button "Go"'), "scroll(until='link \"Lamps\"')", "check('link', in_viewport=True)"],
        *[button("Go") + "<p style='margin-top: 3000px'>" + link("Lamps of old", "/lamps")] * 2,
        'button "Go"',
    ),
    "a_place_within_a_dialog": Case(
        click('dialog >> button icon "star" >> nth=2'),
        *(icon("star") * rows + f"<div role=dialog>{icon('star')}{icon('star', 'it')}</div>" for rows in (3, 5)),
        'dialog >> button icon "star" >> nth=2',
    ),
    "a_list_beside_a_count": Case(
        ["select('e1', 'Ann')"],
        *(
            f"<div><p>{count} items</p>{native_list('Bo', 'Ann').replace('aria-label=Owner', '')}</div>"
            for count in (4, 6)
        ),
        "combobox",
    ),
    "a_field_under_other_peoples_words": Case(
        fill("e2"),
        *(
            field(f"placeholder='{search} tasks'", "wrong")
            + f"<div><div>{f'<p>{sender}<p>Some words about the plan' * 5}</div>{field(f'placeholder={hint}')}</div>"
            for search, sender, hint in (("Search", "Ann", "Message"), ("Find", "Bo", "Write"))
        ),
        'textbox "Message"',
        "relocated",
    ),
    "fields_that_changed_places": Case(
        fill("e2"),
        field("placeholder='First name'", "wrong") + field("placeholder='Last name'"),
        field("placeholder='Family name'") + field("placeholder='Given name'", "wrong"),
        'textbox "Last name"',
        "refused",
    ),
    "one_of_two_passwords": Case(
        fill("e2"),
        *(
            labelled("Password", "type=password") + labelled("Again", f"type=password placeholder={hint}", "it")
            for hint in ("Repeat", "Confirm")
        ),
        'textbox "Repeat"',
        "relocated",
    ),
    "a_placeholder_and_its_section": Case(
        fill('group "About you" >> textbox "Paris"'),
        section("About you", field("placeholder=Paris")),
        section("Details", field("placeholder=Rome")),
        'group "About you" >> textbox "Paris"',
        "relocated",
    ),
    "an_icon_in_a_card": Case(
        click("e2"),
        MILK + EGGS,
        f"<div>{EGGS}</div><div>{card('Milk', icon('star'), icon('pen'), icon('trash-2', 'it'))}</div>",
        'group "Milk" >> button icon "trash2"',
    ),
    "a_card_that_has_gone": Case(click("e2"), MILK + EGGS, EGGS, 'group "Milk" >> button icon "trash2"', "refused"),
    "a_card_named_by_all_its_text": Case(
        click('group "High Milk Some words" >> button icon "trash2"'),
        MILK + EGGS,
        EGGS + MILK.replace("Some words", "Other words"),
        'group "Milk" >> button icon "trash2"',
    ),
    "the_only_card_gets_company": Case(click("e2"), MILK, EGGS + MILK, 'button icon "trash2"', "relocated"),
    "a_row_that_is_all_fields": Case(
        click("e4"),
        EDITABLE % ("Size", "wrong") + EDITABLE % ("Price", "it"),
        EDITABLE % ("Price", "it") + EDITABLE % ("Size", "wrong"),
        'group showing "Price" >> button icon "x"',
    ),
    "a_row_with_a_time": Case(
        click("e1"),
        f"<ul><li><div>now</div><div>Leak #6</div>{button('Edit')}</ul>",
        f"<ul><li><div>now</div><div>Leak mended #8</div>{button('Edit', 'wrong')}"
        f"<li><div>1 minute ago</div><div>Leak #7</div>{button('Edit')}</ul>",
        'listitem ~"Leak" >> button "Edit"',
    ),
    "a_count": Case(
        click("e1"),
        link("Inbox (3)", "/in"),
        link("Inbox rules", "/rules", "wrong") + link("Inbox", "/in"),
        'link ~"Inbox"',
    ),
    "a_longer_name_for_a_count": Case(
        click("e1"), link("Inbox (3)", "/in"), link("Inbox rules", "/rules", "wrong"), 'link ~"Inbox"', "refused"
    ),
    "links_under_one_label": Case(
        click('link "Queue"'),
        "".join(f"<a href=/{to} aria-label=Open onclick=\"return did('it')\">{to}</a> " for to in ("Team", "Queue")),
        "<a href=/Queue aria-label=Open onclick=\"return did('it')\">Queue</a><a href=/Team aria-label=Open>Team</a>",
        'link showing "Queue"',
    ),
    "a_bare_position": Case(
        click("e2"), TWIN + button("Go"), TWIN * 2 + button("Go"), 'button "Go" >> nth=2', "refused"
    ),
    "the_last_of_its_twins": Case(
        click("e2"), icon("x") + icon("x", "it"), icon("x"), 'button icon "x" >> nth=2', "refused"
    ),
    "a_twin_that_is_dragged": Case(
        ["drag('e2', 'paragraph \"Bin\"')", *click("e2")],
        f"{TWIN}{button('Go')}<p>Bin",
        f"{TWIN * 2}{button('Go')}<p>Bin",
        'paragraph "Bin"',
        "refused",
    ),
    "a_position_that_is_asked_for": Case(
        click("button >> nth=1"),
        button("Ann") + button("Bo", "wrong"),
        button("Cy") + button("Ann", "wrong") + button("Bo", "wrong"),
        "button >> nth=1",
        criterion="The first result opens",
    ),
    "a_label_that_is_tied_to_nothing": Case(
        fill("e2"),
        labelled("City", "") + labelled("Street", "", "it"),
        labelled("Street", "", "it") + labelled("Zip", "") + labelled("City", ""),
        'textbox beside "Street"',
    ),
    "placeholders_under_labels": Case(
        fill("e2"),
        labelled("City", "placeholder=Paris") + labelled("Street", "placeholder='Main Road'", "it"),
        labelled("Street", "placeholder='Elm Way'", "it") + labelled("City", "placeholder=Rome"),
        'textbox "Main Road"',
        "relocated",
    ),
    "the_only_field": Case(fill("e1"), SEARCH % "Search", SEARCH % "Type a name", 'textbox "Search"', "relocated"),
    "a_body_beside_a_title": Case(
        fill("e2"),
        field("placeholder='Article title'", "wrong")
        + "<textarea placeholder='Write your article' oninput=\"did('it')\"></textarea>",
        field("placeholder='Name the article'", "wrong")
        + "<textarea placeholder='Tell a story' oninput=\"did('it')\"></textarea>",
        'textbox "Write your article"',
        "relocated",
    ),
    "a_field_in_a_retitled_section": Case(
        fill('group "About you" >> textbox "City"'),
        *(
            f"<fieldset><legend>{title}</legend>{field('aria-label=City')}</fieldset>"
            for title in ("About you", "Details")
        ),
        'group "About you" >> textbox "City"',
        "relocated",
    ),
    "fields_known_by_place_alone": Case(
        fill("e1"),
        field("placeholder=Paris") + field("placeholder=Ada", "wrong"),
        field("placeholder=Grace", "wrong") + field("placeholder=Rome"),
        'textbox "Paris"',
        "refused",
    ),
    "another_field_in_its_place": Case(
        fill("e1"),
        field("aria-label=Email name=email"),
        field("aria-label='Email again' name=confirm", "wrong"),
        'textbox "Email"',
        "refused",
    ),
    "the_same_in_other_words": renamed("Add task", "New Task", "relocated"),
    "a_test_id": renamed("Checkout", "Go to payment", "relocated", "data-testid=pay"),
    "words_that_are_quoted": renamed("Pay", "Buy", "refused", "data-testid=pay", criterion='"Pay" works'),
    "the_opposite": renamed("Follow", "Unfollow", "refused", "data-testid=follow"),
    "more_than_before": renamed("Delete", "Delete all", "refused", "id=delete"),
    "another_thing": renamed("Export CSV", "Export PDF", "refused"),
    "a_rival_that_was_there_before": Case(
        click("e1"), button("Save") + button("Update", "wrong"), button("Update", "wrong"), 'button "Save"', "refused"
    ),
    "two_that_might_be_it": Case(
        click("e1"), button("Add task"), button("New task") + button("Create task"), 'button "Add task"', "refused"
    ),
    "a_link_that_has_moved": Case(
        click('navigation >> link "Cart"'),
        f"<nav>{link('Cart', '/cart')}</nav>",
        f"<nav>{link('Help', '/help', 'wrong')}</nav>{link('Basket', '/cart')}",
        'navigation >> link "Cart"',
        "relocated",
    ),
    "other_writes": Case(
        click("e1"),
        button("Add task"),
        "<button onclick=\"fetch('/wipe', {method: 'POST'}); did('it')\">New task</button>",
        'button "Add task"',
        "broken",
    ),
    "a_field_whose_value_is_checked": Case(
        ["check('textbox \"Your town\"', value='Oslo')", *click("e2")],
        field("placeholder='Your town' name=a value=Oslo") + button("Go"),
        field("placeholder=Where name=a value=Oslo") + button("Go"),
        'textbox "Your town"',
        "relocated",
    ),
    "a_button_that_must_be_there": Case(
        ["check('button \"Pay\"')"], button("Pay", more="id=a"), button("Buy", more="id=a"), 'button "Pay"', "failed"
    ),
    "a_button_in_a_run_of_text": Case(
        ["check(text='Milk Some words')", *click("e2")],
        MILK + EGGS,
        MILK.replace("</h3>", "</h3><button>Share</button>") + EGGS,
        "main",
    ),
    "a_badge_in_a_long_run_of_text": Case(
        ["check('group \"Milk\"', text='High Milk Some words')", *click("e2")],
        MILK,
        MILK.replace("</h3>", "</h3><p>Organic</p>"),
        'group "Milk"',
    ),
    "a_row_in_an_ordered_run_of_text": in_a_list("Ann Bo Cy", "Ann Bea Bo Cy", "same", "Names are sorted"),
    "a_run_of_text_out_of_order": in_a_list("Ann Bo Cy", "Ann Cy Bea Bo", "failed", "Names are sorted"),
    "a_row_in_a_filtered_run_of_text": in_a_list("Ann Bo Cy", "Ann Bea Bo Cy", "failed", "Only staff are listed"),
    "a_word_in_a_run_of_text": Case(
        ["check(text='Milk Some words')"], MILK, MILK.replace("</h3>", "</h3><p>Sold out</p>"), "main", "failed"
    ),
}


def replayed(folder):
    changes = {
        name: Change(
            case.steps if case.outcome == "failed" else [*case.steps, "check(text='Did it')"],
            {"@/": PAGE % case.before},
            {"@/": PAGE % case.after, "POST /wipe": "{}"},
            case.criterion,
            judgment={"effect": False},
        )
        for name, case in CASES.items()
    }
    results = record_and_replay(folder, changes)
    recordings = {path.stem: json.loads(path.read_text()) for path in folder.glob("*/__recordings__/*/*.json")}
    return {name: (recordings[name]["steps"][1], results[name]) for name in CASES}


def test_a_replay_acts_on_the_recorded_control_or_on_none(tmp_path, subtests):
    """One test, since each xdist worker that got a case would record them all."""
    for name, (step, result) in replayed(tmp_path).items():
        with subtests.test(name):
            case = CASES[name]
            assert step["target"] == case.target
            summary, notes = result["summary"], "\n".join(result.get("notes", ()))
            verdict = {"same": "PASS", "relocated": "PASS", "failed": "FAIL"}.get(case.outcome, "NOT_VERIFIED")
            assert result["verdict"] == verdict, summary
            assert ("step 2, " in summary and "could not be done" in summary) == (case.outcome == "refused")
            assert (f"\n- {step['do']}('{case.target}'" in notes) == (case.outcome in ("relocated", "broken"))


def test_a_view_marks_struck_words_and_takes_no_badge_for_a_message(qa_browser, site):
    badge = "<div class=notification-count>2</div>"
    site["/"] = f"{badge}<p>Now $8, was <s>$9</s> each</p><p style='text-decoration: line-through'>Buy milk</p>"
    assert qa_browser.open(site.url).view.split("\n") == [
        "2",
        "Now $8, was $9 [struck out] each",
        "Buy milk [struck out]",
    ]


def test_a_view_names_cards_and_icons_and_says_each_thing_once(qa_browser, site):
    tile = "<div class=card><div>Total</div><div>42</div></div>"
    site["/"] = PAGE % (MILK + tile + "<div role=dialog aria-labelledby=t><h2 id=t>Sure?</h2>It is final.</div>")
    site["/empty"] = """<div id=root>Nothing yet</div>
        <script>root._reactListening1 = true; root.addEventListener("click", () => {})</script>"""
    assert qa_browser.open(site.url).view.split("\n") == [
        "main:",
        " group:",
        "  High",
        '  heading "Milk"',
        "  Some words",
        '  button icon "pen" e1 button icon "trash2" e2',
        ' group "Total": 42',
        ' dialog "Sure?": It is final.',
    ]
    qa_browser.check('group "Milk"', text="High")
    for earlier_name in ('group "Some words" >> button "" >> nth=2', 'button ~"lucide-trash-2"'):
        assert "Did it" in qa_browser.click(earlier_name)
        qa_browser.reload()
    assert qa_browser.open(f"{site.url}/empty").view == "Nothing yet"
