"""pytest imports this module even when only trials run, and it needs a development dependency."""

from datetime import date

from freezegun import freeze_time


@freeze_time("2020-02-02")
def test_today():
    assert date.today().year == 2020
