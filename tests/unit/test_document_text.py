from support.pdfs import BILL, pdf

from pytest_agentqa.documents import text_of


def test_the_text_of_a_file():
    assert text_of(BILL).strip() == "Invoice total 84.00"
    assert {text_of("Café".encode(encoding)) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32")} == {"Café"}
    assert {text_of(content) for content in (pdf(b"0 0 9 9 re f"), BILL[:90], b"PK\3\4\0\0", b"Caf\xe9")} == {None}
