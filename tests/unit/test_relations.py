"""What a relation makes of values as pages write them, and what it refuses to call proof."""

import asyncio
from decimal import Decimal
from types import SimpleNamespace

import pytest
from babel.dates import format_date
from babel.numbers import format_currency
from hypothesis import given, settings, strategies

from pytest_agentqa import Settings
from pytest_agentqa.checks.relations.captured import Captured
from pytest_agentqa.checks.relations.checking import check_relation
from pytest_agentqa.checks.relations.reading import Reader
from pytest_agentqa.checks.timeline import Timeline
from pytest_agentqa.core.errors import ToolError

LOCALES = ["en-US", "en-GB", "en-IN", "de-DE", "de-CH", "fr-FR", "es-ES", "pt-BR", "sv-SE", "pl-PL", "ja-JP"]
SORTED = "x == sorted(x)"


def observe(that, locale="en-US", **taken):
    timeline = Timeline()
    for name, value in taken.items():
        timeline.keep(name, Captured(value, 0, name.removesuffix("_again"), locale=locale))
    bench = SimpleNamespace(
        timeline=timeline,
        settings=Settings(wait=0),
        variables={"unique": "qbcdfgh2"},
        redact=lambda text: text.replace("hunter2", "{{secret.PW}}"),
    )
    return asyncio.run(check_relation(bench, that))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(strategies.integers(-(10**9), 10**9), strategies.dates().filter(lambda day: day.year > 999), strategies.data())
def test_amounts_and_dates_are_read_as_each_locale_writes_them(cents, day, data):
    tag, currency = data.draw(strategies.sampled_from(LOCALES)), data.draw(strategies.sampled_from(["USD", "EUR"]))
    amount, locale = Decimal(cents) / 100, tag.replace("-", "_")
    assert Reader([format_currency(amount, currency, locale=locale)], tag, day).values()[0].number == amount
    written = format_date(day, data.draw(strategies.sampled_from(["medium", "long"])), locale=locale)
    assert Reader([written], tag, day).values()[0].moment.date() == day


@pytest.mark.parametrize(
    ("that", "taken", "held"),
    [
        (SORTED, {"x": ["$9.00", "$10.00", "$1,200.00"]}, True),
        (SORTED, {"x": ["$10.00", "$200.00", "$9.00"]}, False),
        (SORTED, {"x": ["Free", "$5", "$5", "$12"]}, True),
        (SORTED, {"x": ["1 review", "9 reviews", "10 reviews"]}, True),
        (SORTED, {"x": ["apple", "Éclair", "Fig 2", "zest"]}, True),
        (SORTED, {"x": ["Dec 31, 2025", "Apr 2, 2026 9:00 AM", "Apr 2, 2026 1:00 PM"]}, True),
        (SORTED, {"x": ["01/03/2026", "02/01/2026", "13/04/2026"]}, False),
        (SORTED, {"x": ["999 €", "1.250 €", "1.250,50 €"]}, True),
        ("x == sorted(x, key=str.lower, reverse=True)", {"x": ["b", "A"]}, True),
        ("all(a <= b for a, b in zip(x, x[1:]))", {"x": ["9", "10"]}, True),
        ("sum(x) == total", {"x": ["$0.10", "$0.20"], "total": "Total: $0.30"}, True),
        ("sum(x) == total", {"x": ["$5.00", "($2.00)", "-$1"], "total": "USD 2"}, True),
        ("total == other", {"total": "$5", "other": "€5"}, False),
        ("total == 1250", {"total": "1.250", "locale": "de"}, True),
        ("total == 1.25", {"total": "1.250"}, True),
        ("tax == round(total * 0.1, 2)", {"tax": "$1.01", "total": "$10.05"}, True),
        ("after == before + 1", {"after": "Cart (3)", "before": "Cart (2)"}, True),
        ("len(after) == len(before) + 1", {"after": ["a"], "before": []}, True),
        ("after == before", {"after": "Room 1", "before": "Desk 1"}, False),
        ("after != before", {"after": "Lamp", "before": "Desk"}, True),
        ("all('lamp' in name.lower() for name in x)", {"x": ["Lamp 2", "Red lamp"]}, True),
        ("'Lamp {{unique}}' in x", {"x": ["Lamp qbcdfgh2"]}, True),
        ("set(x) <= set(y) and len(x) < len(y)", {"x": ["a"], "y": ["a", "b"]}, True),
        ("set(x) == {'Room 1', 'Hall'}", {"x": ["Hall", "Room 1"]}, True),
        ("set(x) != {'Room 1', 'Hall'}", {"x": ["Hall", "Room 1"]}, False),
        ("set(x) == {'Room 1', 'Hall'}", {"x": ["Hall", "Room 2"]}, False),
        ("set(x) < {'Room 1', 'Hall'}", {"x": ["Room 1"]}, True),
        ("set(x) < {'Room 1'}", {"x": ["Room 1"]}, False),
        ("set(x) >= {'Room 1', 'Hall'}", {"x": ["Room 1", "Attic"]}, False),
        ("len(set(x) - {'Room 1'}) == 1", {"x": ["Hall", "Room 1"]}, True),
        ("all(name not in {'Room 1', '2026-03-02'} for name in x)", {"x": ["Hall", "Room 1"]}, False),
        ("'2026-03-02' in set(x)", {"x": ["2 March 2026"]}, True),
        ("(end - start).days == 3 and start >= '2026-01-01'", {"start": "2026-02-27", "end": "2 March 2026"}, True),
    ],
)
def test_a_relation_is_about_values(that, taken, held):
    assert observe(that, **taken).check.held is held


@pytest.mark.parametrize(
    ("that", "taken", "why"),
    [
        ("1 + 1 == 2", {"x": "1"}, "Constants prove nothing"),
        ("x == x", {"x": "1"}, "proves nothing"),
        ("x == {{x}}", {"x": "1"}, "proves nothing"),
        ("x == '{{x}}'", {"x": "a"}, "proves nothing"),
        ("x == x_again", {"x": "1", "x_again": "1"}, "proves nothing"),
        ("x > 5 or True", {"x": "9"}, "proves nothing"),
        ("len(x) >= 0", {"x": ["1"]}, "proves nothing"),
        ("sorted(x) == sorted(x)", {"x": ["2", "1"]}, "proves nothing"),
        ("all(p < 50 for p in x)", {"x": []}, "proves nothing"),
        ("all(p < 50 for p in x if p > 99)", {"x": ["1"]}, "proves nothing"),
        ("sum(x) == total", {"x": [], "total": "0"}, "x is empty"),
        (SORTED, {"x": ["5", "5.0"]}, "two values that differ"),
        (SORTED, {"x": ["10", "9", "N/A"]}, '"N/A" can\'t be ordered'),
        (SORTED, {"x": ["1 hour", "30 min"]}, "can't be ordered"),
        (SORTED, {"x": ["1.2k", "900"]}, "can't be ordered"),
        ("x != 3", {"x": "NaN"}, "not one number"),
        ("x != 3", {"x": ["3"]}, "not of one kind"),
        ("x > 1", {"x": "2 of 9"}, "not one number"),
        ("x + 1", {"x": "1"}, "not True or False"),
        ("x / 0 == 1", {"x": "1"}, "divides by zero"),
        ("y == 1", {"x": "1"}, "y has not been captured"),
        ("x[0] == 'h'", {"x": "hunter2"}, "holds a secret"),
        ("'{{secret.PW}}' not in x", {"x": "a"}, "can't be used"),
        ("x.__class__ == 1", {"x": "1"}, "not available"),
        ("sorted(x, key=lambda p: p) == x", {"x": ["1"]}, "can't have lambda"),
        ("x < 9 ** 9", {"x": "1"}, "can't be worked out"),
        ("all(a != b for a in x for b in x for c in x)", {"x": list(map(str, range(99)))}, "too many"),
        ("x == " + "1" * 600, {"x": "1"}, "500 characters"),
    ],
)
def test_what_proves_nothing_or_is_unclear_is_refused(that, taken, why):
    with pytest.raises(ToolError, match=why):
        observe(that, **taken)


def test_a_failures_first_line_says_what_was_expected_and_found():
    said = [
        observe(that, x=["10", "9"], total="$20.50").observed.partition("\n")[0]
        for that in (SORTED, "len(x) > 1 and sum(x) + 0.5 == total", "all(p < 10 for p in x)")
    ]
    assert said == [
        "Expected x == sorted(x), but in place 1, x has 10 and sorted(x) has 9.",
        'Expected len(x) > 1 and sum(x) + 0.5 == total, but sum(x) + 0.5 is 19.5 and total is "$20.50".',
        "Expected all(p < 10 for p in x), but it is false for [10].",
    ]
