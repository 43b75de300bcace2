def greets(receipt):
    assert "Hello" in receipt


def visit(http):
    http.request("GET", "/")
