"""The forms in which an app may echo a secret."""

import base64
import html
import json
from urllib.parse import quote, quote_plus


def forms_of(secret):
    escaped = [
        secret,
        quote(secret),
        quote(secret, safe=""),
        quote_plus(secret),
        quote(quote(secret)),
        html.escape(secret),
    ]
    escaped += [
        json.dumps(secret)[1:-1],
        json.dumps(json.dumps(secret))[3:-3],
        json.dumps(secret, ensure_ascii=False)[1:-1],
    ]
    escaped += [repr(secret)[1:-1], repr(secret.encode())[2:-1], secret.encode("ascii", "xmlcharrefreplace").decode()]
    escaped += [json.dumps(secret.encode().decode("latin-1"))[1:-1]]
    return escaped + [base64.b64encode(f"{user}{secret}".encode()).decode() for user in ("", "a", "a:")]
