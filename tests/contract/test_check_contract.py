"""The same evidence gets the same marks from every toolset."""

import smtplib
import sys
from email.message import EmailMessage
from html import escape
from types import SimpleNamespace

import pytest
from support import own_toolset
from support.mcp_kit import READS, configure, page_tool, server, tool
from support.servers import Response

from pytest_agentqa import StepFailed

MATCHING = [
    ("Paid", "Paid", True),
    ("Not Paid", "Paid", False),
    ("Unpaid", "paid", False),
    ("Total: $10.00", "10.00", True),
    ("Total: -$10.00", "10.00", False),
    ("($10.00)", "$10.00", False),
    ("1\u202f250,00 €", "250,00 €", False),
    ("1\u202f250,00 €", "1 250,00 €", True),
    ("11 items", "1 item", False),
]


@pytest.fixture
def product(site, tmp_path):
    """Its state is a line of text, which its one action replaces with the next."""
    state, following = tmp_path / "state", tmp_path / "next"
    state.write_text("Alpha")
    site["/state"] = lambda request: Response(state.read_text())
    site["POST /act"] = lambda request: Response(str(state.write_text(following.read_text())))
    tools = page_tool("read", "return (await fetch('/state')).text()", readOnlyHint=True)
    form = "<form method=post action=/act><button>Act</button></form>"
    site["/"] = lambda request: f"<p>{escape(state.read_text())}</p>{form}{tools}"
    return SimpleNamespace(state=state, following=following)


def browser(request, product):
    steps = request.getfixturevalue("qa_browser")
    return steps.open, lambda: steps.click("button"), steps


def http(request, product):
    steps = request.getfixturevalue("qa_http")
    return lambda: steps.request("GET", "/state"), lambda: steps.request("POST", "/act"), steps


def shell(request, product):
    steps, folder = request.getfixturevalue("qa_shell"), product.state.parent
    program = folder / "product"
    program.write_text(f'#!/bin/sh\ncd {folder}; if [ "$1" = act ]; then cp next state; else cat state; fi')
    program.chmod(0o755)
    return lambda: steps.run([program]), lambda: steps.run([program, "act"]), steps


def webmcp(request, product):
    steps, page = request.getfixturevalue("qa_webmcp"), request.getfixturevalue("qa_browser")
    page.open()
    return lambda: steps.call("read"), lambda: page.click("button") and page.open(), steps


def mcp_server(request, product):
    steps, read = request.getfixturevalue("qa_app"), "open({!r}).read()".format
    act = f"str(open({str(product.state)!r}, 'w').write({read(str(product.following))}))"
    steps.connect(server(product.state.parent, tool("read", read(str(product.state)), hints=READS), tool("act", act)))
    return lambda: steps.call("read"), lambda: steps.call("act"), steps


def users_own(request, product):
    steps = request.getfixturevalue("store")
    return lambda: steps.check(absent="nothing that is there"), steps.act, steps


@pytest.fixture
def store(request, tmp_path):
    request.config.pluginmanager.register(own_toolset)
    configure(request.getfixturevalue("agentqa_trial"), target=tmp_path)
    yield request.getfixturevalue("qa_tools")("store")
    request.config.pluginmanager.unregister(own_toolset)


@pytest.fixture(params=[browser, http, shell, webmcp, mcp_server, users_own])
def toolset(request, product, store, agentqa_trial):
    """After `goes(one, other)`, it has looked, acted and looked again."""
    configure(agentqa_trial, wait=0.05, under_test=(str(product.state.with_name("product")),))
    look, act, steps = request.param(request, product)

    def goes(before, after):
        product.state.write_text(before)
        product.following.write_text(after)
        for step in (look, act, look):
            step()

    return SimpleNamespace(look=look, goes=goes, check=steps.check, steps=steps)


def holds(check, **expected):
    try:
        return check(**expected).ok
    except StepFailed:
        return False


def test_marks_and_matching(toolset, product):
    toolset.look()
    assert toolset.check(absent="Bob").check.bare_absence
    first = toolset.check(text="Alpha").check
    assert first.first_look and not first.bare_absence

    toolset.goes("Alpha", "Alpha, Bob")
    assert toolset.check(text="Bob").outcome == "held"
    assert toolset.check(text="Alpha").outcome == "held (held_before)"
    toolset.look()
    assert toolset.check(text="Alpha").check.held_before

    toolset.goes("Alpha, Bob", "Alpha, Bob")
    assert toolset.check(text="Bob").outcome == "held (held_before)"
    assert not holds(toolset.check, absent="BOB")

    toolset.goes("Alpha, Bob", "Alpha")
    assert toolset.check(absent="Bob").outcome == "held"
    assert not holds(toolset.check, text=" ")

    for shown, words, expected in MATCHING:
        product.state.write_text(shown)
        toolset.look()
        assert holds(toolset.check, text=words) == expected, (shown, words)


def test_mail_is_matched_and_marked_alike(qa_inbox, qa_http, agentqa_trial):
    configure(agentqa_trial, wait=0.05)

    def send(subject, text):
        mail = EmailMessage()
        mail["From"], mail["To"], mail["Subject"] = "shop@example.com", "ann@example.com", subject
        mail.set_content(text)
        with smtplib.SMTP("127.0.0.1", int(qa_inbox.variables["smtp_port"]), "localhost") as smtp:
            smtp.send_message(mail)

    assert qa_inbox.check(absent="Bob", count=0).check.bare_absence
    qa_http.request("POST", "/act")
    send("Hello", "Alpha, Bob")
    assert qa_inbox.check(text="Bob").outcome == "held"
    qa_http.request("POST", "/act")
    assert qa_inbox.check(text="Bob").outcome == "held (held_before)"
    assert not holds(qa_inbox.check, subject="Hello", absent="BOB")
    assert not holds(qa_inbox.check, text=" ")
    for number, (shown, words, expected) in enumerate(MATCHING):
        send(f"Case {number}", shown)
        assert holds(qa_inbox.check, subject=f"Case {number}", text=words) == expected, (shown, words)


def test_what_a_toolset_leaves_unsaid_is_no_change(store, product):
    product.following.write_text("Alpha, Bob")
    assert store.has("Alpha").check.held_before
    store.act()
    assert store.says_nothing_of_before().outcome == "held (held_before)"
    assert store.has("Bob").outcome == "held"


def test_an_acknowledgement_is_no_effect(qa_http, qa_shell, site, agentqa_trial, tmp_path):
    configure(agentqa_trial, target=tmp_path, under_test=("python",))
    site["POST /act"] = {"ok": True, "total": 42}
    qa_http.request("POST", "/act")
    assert qa_http.check(200, json={"ok": True}, absent="error").check.only_accepted
    assert not qa_http.check(200, json={"total": 42}).check.only_accepted
    qa_shell.run([sys.executable, "-m", "site"])
    assert qa_shell.check(0).check.only_accepted


def test_input_that_displaces_the_products_own_value_is_an_effect(qa_shell, agentqa_trial, tmp_path):
    (tmp_path / "deploy").write_text('#!/bin/sh\necho "${2:-Region} ${1:-west}"\n')
    (tmp_path / "deploy").chmod(0o755)
    configure(agentqa_trial, target=tmp_path, commands=("./deploy",))
    qa_shell.run(["./deploy"])
    qa_shell.run(["./deploy", "east"])
    assert qa_shell.check(0, text="east", absent="west").outcome == "held"
    qa_shell.run(["./deploy", "north"])
    assert qa_shell.check(0, text="north", absent="east").check.only_accepted
    qa_shell.run(["./deploy", "south", "Removed"])
    assert qa_shell.check(0, text="south", absent="west").check.only_accepted


@pytest.mark.parametrize(
    ("calls", "wanted", "outcome"),
    [
        ("add=ok list=Milk", {"text": "Milk"}, "held (held_before)"),
        ("add=ok list={{unique}}", {"text": "{{unique}}"}, "held"),
        ("list=Milk", {"text": "Milk"}, "held"),
        ("vague=1 vague=2", {"text": "2"}, "held (held_before)"),
        ("vague=1 add=ok vague=2", {"text": "2"}, "held"),
        ("vague=Saved!", {"text": "Saved"}, "held (held_before, own_input)"),
        ("vague=ok", {"absent": "error"}, "held (held_before, own_input)"),
        ("list=none add=Milk", {"text": "Milk"}, "held (held_before, own_input)"),
        ("list=Tea", {"text": "Tea"}, "held (own_input)"),
    ],
)
def test_what_a_tools_own_word_proves(qa_app, tmp_path, calls, wanted, outcome):
    names, answers = zip(*(call.split("=") for call in calls.split()), strict=True)
    hints = {"list": READS, "add": {"readOnlyHint": False}, "vague": {}}
    next_answer = f"notes.append(0) or {answers}[len(notes) - 1]".replace("{{unique}}", qa_app.variables["unique"])
    qa_app.connect(server(tmp_path, *(tool(name, next_answer, hints=hints[name]) for name in hints)))
    for name in names:
        qa_app.call(name, {"q": "tea"})
    assert qa_app.check(**wanted).outcome == outcome


@pytest.mark.parametrize("toolset", [browser, http, shell, webmcp, mcp_server], indirect=True)
def test_relations(toolset, product):
    for before, shows_a_change in (("Sizes 10 9", True), ("Sizes 8 9", False)):
        toolset.goes(before, "Sizes 9 10")
        toolset.steps.capture("sizes", pattern=r"\d+", every=True)
        assert toolset.check(that="sizes == sorted(sizes)").check.held_before != shows_a_change
    assert not holds(toolset.check, that="sum(sizes) == 20")
