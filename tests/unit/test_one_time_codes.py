import base64

import pytest

from pytest_agentqa.core.one_time_codes import code_for

KEY = base64.b32encode(b"12345678901234567890").decode()


def test_the_codes_of_rfc_6238():
    assert code_for(KEY, 59) == "287082"
    assert code_for(f"{KEY[:4]} {KEY[4:]}".lower(), 1111111109) == "081804"
    assert code_for(f"otpauth://totp/Shop:ada?secret={KEY}&digits=8", 1234567890) == "89005924"


@pytest.mark.parametrize("key", ["", "hunter1!", "é", "otpauth://totp/a", f"otpauth://totp/a?secret={KEY}&period=0"])
def test_what_is_no_key(key):
    with pytest.raises(ValueError):
        code_for(key, 59)
