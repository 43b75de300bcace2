import secrets
import smtplib
import socket
from email.message import EmailMessage

import pytest
from support.model import fly

from pytest_agentqa import StepFailed
from pytest_agentqa.tools.inbox.mail import Mail


def message(text, subtype="plain", to="ann@example.com", subject="Welcome"):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "club@example.com", to, subject
    mail.set_content(text, subtype=subtype)
    return mail


def send(port, mail, **envelope):
    with smtplib.SMTP("127.0.0.1", int(port), "localhost") as smtp:
        smtp.send_message(mail, **envelope)


def test_mail_is_read_checked_and_opened_in_the_browser(qa_inbox, qa_browser, site, new_site):
    site["/confirm"] = lambda request: f"<h1>Confirmed {request.query['b']}</h1>"
    other, port = new_site(), qa_inbox.variables["smtp_port"]
    html = f'<style>a {{}}</style><a href="{other.url}">Blog</a><p>Grüße! <a href="{site.url}/confirm?a=1&amp;b=2">Confirm</a>'
    send(port, message(html, "html"), to_addrs=["ann@example.com", "blind@example.com"])
    send(port, message("Hello", to="bob@example.com"))
    assert "Grüße! Confirm" in qa_inbox.read(to="Blind@example.com").text
    qa_inbox.open("confirm")
    qa_browser.check('heading "Confirmed 2"')
    qa_inbox.check(to="bob@example.com", subject="welcome", text="Hello")
    qa_browser.click("heading")  # As a button that should send it again, and sends nothing.
    assert qa_inbox.check(to="Bob <bob@example.com>").check.held_before
    with pytest.raises(StepFailed, match="2 such mails came"):
        qa_inbox.check(count=1)
    with pytest.raises(StepFailed, match="whole address"):
        qa_inbox.check(to="bob", count=0)
    with pytest.raises(Exception, match="allowed_origins"):
        qa_inbox.open("Blog")
    assert other.requests == []


def test_a_mail_that_cannot_be_read_shows_no_absence(qa_inbox):
    with smtplib.SMTP("127.0.0.1", int(qa_inbox.variables["smtp_port"]), "localhost") as smtp:
        smtp.sendmail("a@example.com", "b@example.com", "Content-Type: text/plain; charset=klingon\n\nYour password")
    assert "malformed" in qa_inbox.read()
    with pytest.raises(StepFailed, match="can't be read"):
        qa_inbox.check(text="password", count=0)


def test_a_body_in_an_unknown_charset_hides_no_attachment():
    mail = message("Hello")
    mail.add_attachment(b"%PDF", maintype="application", subtype="pdf", filename="bill.pdf")
    parsed = Mail.parse(bytes(mail).replace(b"utf-8", b"klingon"))
    assert (parsed.readable, parsed.attachments) == (False, ("bill.pdf",))


def test_words_beside_an_odd_section_are_read():
    assert Mail.parse(bytes(message("<![x y]><p>Hello</p><!-- unseen -->", "html"))).text == "Hello"


def test_an_earlier_tests_mail_is_not_there(qa_inbox):
    with pytest.raises(StepFailed, match="The inbox is empty"):
        qa_inbox.read()


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Order 55123 of 2027-01-02.\nYour code is 048213. It lasts 10 minutes.", "048213"),
        ("839201 is your one-time passcode.\n© 2027 Club", "839201"),
        ("Enter the code\n\nAB12-CD34\n\nat https://example.com/7777", "AB12-CD34"),
        ("Your PIN: 123 456", "123 456"),
        ("You paid $1200 in 2027.", ""),
    ],
)
def test_the_code_is_told_from_other_numbers(text, code):
    assert Mail.parse(bytes(message(text))).code == code


@pytest.mark.parametrize(
    "raw",
    [
        b"",
        b"\xff\xfe",
        b"To: <<\nContent-Type: text/html; charset=klingon\n\n<a",
        b'From: .NET Shop <shop@example.com>\nTo: ann@\nCc: "\n\nHello',
        b"Content-Type: multipart/mixed\n\nx",
        b"Content-Type: text/html\n\n<![x y]>",
        b'Content-Type: text/plain; charset="a\0"\n\nx',
        b"Content-Type: text/plain; name*\n\nx",
    ],
)
def test_malformed_mail_is_still_mail(raw):
    assert Mail.parse(raw).variables == {}
    assert Mail.parse(b"Subject: =?utf-8?q?Hi_Zo=C3=AB?=\n" + raw).subject == "Hi Zoë"


def test_recipients_come_from_folded_and_encoded_headers():
    raw = "To: =?utf-8?q?Roe=2C_Ann?=\r\n <ann@example.com>,\r\n zoë@example.com\r\nCc: cy@example.com\r\n\r\n"
    assert Mail.parse(raw.encode()).recipients == ("ann@example.com", "zoë@example.com", "cy@example.com")


@pytest.mark.parametrize("mailbox", ["smtp", "hook"])
def test_links_and_codes_replay_and_a_mail_that_stops_coming_fails(site, project, model, mailbox):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    issued = []

    def invite(request):
        issued.extend([secrets.token_hex(8), str(100_000 + secrets.randbelow(900_000))])
        mail = message(f"Go to {site.url}/enter?t={issued[-2]}.\nYour code is {issued[-1]}.")
        if mailbox == "smtp":
            send(port, mail)
        else:
            (project.root / f"{len(issued)}.eml").write_bytes(bytes(mail))
        return "Sent"

    site["/"], site["POST /invite"] = "<form method=post action=/invite><button>Invite</button></form>", invite
    site["/enter"] = "<form method=post><input name=code aria-label=Code></form>"
    site["POST /enter"] = lambda request: (
        "You are in" if [request.query["t"], request.form["code"]] == issued[-2:] else "No"
    )
    project.configure(url=site.url, smtp_port=port if mailbox == "smtp" else None)
    if mailbox == "hook":
        hook = "def pytest_agentqa_mailbox(item): return lambda: [each.read_bytes() for each in item.config.rootpath.glob('*.eml')]"
        project.write("conftest.py", hook)
    project.write("trial.toml", '[[scenario]]\nname = "join"\ntasks = ["Join through your inbox"]')
    model.will(
        [("act", {"steps": ["click('button')", "inbox.check(to='ann@example.com')", "inbox.read()"]})],
        lambda _: fly(
            f"open('{site.url}/enter?t={issued[0]}')",
            f"fill('textbox', '{issued[1]}')",
            "press('Enter')",
            "check(text='You are in')",
        ),
    )
    project.run(model=model).expect(0, passed=1)
    assert not [value for value in issued if value in project.recordings[0].read_text()]
    if mailbox == "hook":  # Its earlier mails are still there.
        site["POST /invite"] = "Sent"
        project.run().expect(1, failed=1)
    else:
        assert project.run().expect(0, passed=1).trial["mode"] == "replay"
