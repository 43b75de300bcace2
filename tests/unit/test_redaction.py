"""The Redactor alone: many tokens, and a password that is an ordinary word."""

import base64
import json
import random
import string
from urllib.parse import quote

import pytest
from support.spellings import forms_of

from pytest_agentqa.engine.redaction import Redactor
from pytest_agentqa.engine.spellings import Tokens, pattern_of


def test_each_of_many_tokens_is_removed_in_each_encoding_and_nothing_else_is():
    chance = random.Random(14)
    alphabets = [string.ascii_letters + string.digits + signs for signs in ("", "-_.", "+/=", string.punctuation)]
    tokens = [f"q{''.join(chance.choices(alphabet, k=chance.randint(12, 40)))}z" for alphabet in alphabets * 60]
    redactor = Redactor({f"hidden.t{number}": token for number, token in enumerate(tokens)})
    for number, token in enumerate(tokens):
        *escaped, _, _, encoded = forms_of(token)
        escaped += [token.upper(), json.dumps(token)[1:-1].replace("/", "\\/")]
        for form in escaped:
            assert redactor.text(f"é%2F&lt;{form}%2Fİ") == f"é%2F&lt;{{{{hidden.t{number}}}}}%2Fİ", (token, form)
        for form in (encoded, quote(encoded, safe=""), base64.urlsafe_b64encode(token.encode()).decode()):
            clean = redactor.text(form)
            assert f"{{{{hidden.t{number}}}}}" in clean and len(clean) < 28, (token, form)
            assert redactor.text(clean) == clean


def test_tokens_need_no_pattern_each():
    tokens = [f"tok_{number:06}/abc+def%3D" for number in range(10_000)]
    assert all(map(Tokens.takes, tokens))
    compiled = pattern_of.cache_info().misses
    redactor = Redactor({})
    for token in tokens:
        redactor.add("hidden.token", token)
    assert redactor.text(",".join(map(quote, tokens))) == ",".join(["{{hidden.token}}"] * len(tokens))
    assert pattern_of.cache_info().misses == compiled


def test_overlapping_secrets_leave_nothing():
    redactor = Redactor({"secret.A": "first-0123456789", "secret.B": "0123456789-second", "secret.C": "0123"})
    assert redactor.text("first-0123456789-second") == "{{secret.A}}{{secret.B}}"


@pytest.mark.parametrize("word", ["admin", "password", "library"])
def test_a_word_is_hidden_only_where_it_is_the_password(word):
    redactor = Redactor({"secret.PW": word}, sent=False)
    apps_own = ["GET /@/auth/", "/login?next=%2F@%2F", 'link "@"', "Welcome to the @ pages", "@@example.com"]
    apps_own += ['{"role": "@"}', "?user=@&x=1", "is_@", "@.css", '{"@": 1}', "@s"]
    labelled = ["?pw=@&x=1", '{"password": "@"}', "Your password is @.", "http://bob:@@host/", "%26pw%3D@%26"]
    echoed = ["GET /?q=@ HTTP/1.1", '{"echo": "@"}', "<p>@</p>", "You typed @ just now", "@", "/reset/@"]

    def filled(text, value):
        return text.replace("@", value, 1)

    for text in apps_own:
        assert redactor.text(filled(text, word)) == filled(text, word)
    for text in labelled:
        assert redactor.text(filled(text, word)) == filled(text, "{{secret.PW}}")
    redactor.note_sent(word, after="/reset/")
    for text in apps_own:
        assert redactor.text(filled(text, word)) == filled(text, word)
    for text in labelled + echoed:
        assert redactor.text(filled(text, word)) == filled(text, "{{secret.PW}}")


def test_a_word_that_the_app_never_used_is_hidden_in_any_sentence():
    redactor = Redactor({"secret.PW": "swordfish"}, sent=False)
    redactor.note_sent("swordfish")
    assert redactor.text("Sorry, swordfish is too weak") == "Sorry, {{secret.PW}} is too weak"
