"""{{totp.NAME}}: the code that an authenticator app would show now."""

import asyncio
import base64
import re
import time
from urllib.parse import parse_qsl, urlsplit

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.twofactor.totp import TOTP

PREFIX = "totp."
_PERIOD = 30
_SECONDS_TO_SEND = 3
_HASHES: dict[str, type[hashes.SHA1 | hashes.SHA256 | hashes.SHA512]] = {
    "SHA1": hashes.SHA1,
    "SHA256": hashes.SHA256,
    "SHA512": hashes.SHA512,
}


def code_for(key: str, at: float) -> str:
    """`key`: base32, or the otpauth:// address in a QR code. Raises ValueError if it is neither."""
    given = dict(parse_qsl(urlsplit(key).query)) if key.startswith("otpauth://totp") else {"secret": key}
    letters = re.sub(r"[\s=-]", "", given.get("secret", ""))
    algorithm = _HASHES.get(given.get("algorithm", "SHA1").upper())
    digits, period = int(given.get("digits", 6)), int(given.get("period", _PERIOD))
    if not (letters and algorithm and period > 0):
        raise ValueError
    secret = base64.b32decode(letters + "=" * (-len(letters) % 8), casefold=True)
    return TOTP(secret, digits, algorithm(), period, enforce_key_length=False).generate(at).decode()


async def wait_for_a_lasting_code() -> None:
    """One that ran out between its typing and its sending would be refused."""
    if (left := _PERIOD - time.time() % _PERIOD) < _SECONDS_TO_SEND:
        await asyncio.sleep(left)
