"""The words, recipients and code of a raw mail."""

import pytest
from support.mail import message

from pytest_agentqa.tools.inbox.mail import Mail


def test_a_body_in_an_unknown_charset_hides_no_attachment():
    mail = message("Hello")
    mail.add_attachment(b"%PDF", maintype="application", subtype="pdf", filename="bill.pdf")
    parsed = Mail.parse(bytes(mail).replace(b"utf-8", b"klingon"))
    assert (parsed.readable, [*parsed.attachments]) == (False, ["bill.pdf"])


def test_words_beside_an_odd_section_are_read():
    assert Mail.parse(bytes(message("<![x y]><p>Hello</p><!-- unseen -->", "html"))).text == "Hello"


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
