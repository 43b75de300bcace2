import secrets
import smtplib
import socket

import pytest
from support.mail import message
from support.model import fly

from pytest_agentqa import StepFailed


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
    with pytest.raises(StepFailed, match="Write a step for each"):
        qa_browser.check(text=["Confirmed", "2"])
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


def test_an_attachment_is_checked_by_its_name_and_content(qa_inbox):
    mail = message("See rows.csv and none.csv")
    mail.add_attachment(b"who,total\nAnn,80\n", maintype="text", subtype="csv", filename="rows.csv")
    mail.add_attachment(b"", maintype="text", subtype="csv", filename="empty.csv")
    send(qa_inbox.variables["smtp_port"], mail)
    checked = qa_inbox.check(attachment="rows.csv", text="80", absent="See", where={"under": "total"})
    assert checked.refusals == ("an empty attachment, saying: empty.csv",)
    with pytest.raises(StepFailed):
        qa_inbox.check(attachment="rows.csv", absent=["Bob", "Ann"])
    qa_inbox.check(attachment="rows.csv", text=["Ann", "80"], where=[{"under": "who"}, {"under": "total"}])
    with pytest.raises(StepFailed, match=r"Instead, there is one saying .*80"):
        qa_inbox.check(attachment="rows.csv", text=["Ann", "75"])


def test_an_earlier_tests_mail_is_not_there(qa_inbox):
    with pytest.raises(StepFailed, match="The inbox is empty"):
        qa_inbox.read()


@pytest.mark.parametrize("mailbox", ["smtp", "hook"])
@pytest.mark.slow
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
        hook = "def pytest_agentqa_mailbox(item): return lambda: [path.read_bytes() for path in item.config.rootpath.glob('*.eml')]"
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
