import random

import pytest

from pytest_agentqa.checks.text import claim, phrase

OTHER_VALUES = [
    ("1 item", "11 items"),
    ("$10", "$10.50"),
    *(("10.00", shown) for shown in ("-$10.00", "$-10.00", "Total: −$10.00", "CHF-10.00", "10.00-", "€ -10.00")),
    *(("$10.00", shown) for shown in ("–$10.00", "CA$10.00", "Alice\n($10.00)\nBob", "Discount\n- $10.00")),
    ("₹500", "-₹500"),
    ("R$ 250,00", "Total -R$\xa0250,00"),
    *(("250,00 €", f"1{space}250,00 €") for space in "\u202f\xa0 "),
    ("1", "1\u202f250,00 €"),
    ("250.00", "CHF 1’250.00"),
    ("42.5", '{"balance":-42.5}'),
    ("5.00", "Alice,-5.00"),
    ("30", "at 10:30"),
    *(("Paid", shown) for shown in ("Not Paid", "Not yet Paid", "Un-Paid")),
    *(("saved", shown) for shown in ("It could not be saved", "It wasn’t saved", '"not_saved"')),
    ("results", "Search\nNo results"),
    ("bob@example.com", "jim.bob@example.com"),
]
SAME_VALUES = [
    *(("$10.00", shown) for shown in ("Lamp – $10.00", "Shipping ($10.00)", "$5.00–$10.00", "US$10.00", "-\n$10.00")),
    ("-$10.00", "Refund -$10.00"),
    ("10€", "5€-10€"),
    ("1041", "ORD-1041"),
    ("3", "(3)"),
    ("250", "1 250 widgets"),
    ("250,00 €", "2\n250,00 €"),
    ("1 250,00 €", "1\u202f250,00\xa0€"),
    ("Paid", "Alice\nNo\nPaid"),
    ("Yes", "No Yes"),
    ("Not Paid", "Not Paid"),
    ("Al | 3", "Al\n3"),
    ("10:30", "10:30:15"),
]


@pytest.mark.parametrize(("words", "shown"), OTHER_VALUES)
def test_a_part_of_another_value_is_no_match(words, shown):
    assert not claim(words).search(shown)


@pytest.mark.parametrize(("words", "shown"), SAME_VALUES)
def test_what_stands_beside_a_value_does_not_spoil_it(words, shown):
    assert claim(words).search(shown)


def test_negated_words_are_not_absent():
    assert phrase("paid", any_case=True).search("Not Paid")


def test_an_amount_matches_only_itself_in_every_style():
    dice = random.Random(1)
    styles = [
        (",", ".", "{sign}${n}"),
        (".", ",", "{sign}{n}\xa0€"),
        ("\u202f", ",", "{sign}{n} €"),
        ("’", ".", "CHF{sign} {n}"),
    ]

    def written(cents, group, point, pattern):
        digits = f"{abs(cents) / 100:,.2f}".translate({ord(","): group, ord("."): point})
        return pattern.format(sign="-" if cents < 0 else "", n=digits).replace("- ", "-")

    for _ in range(300):
        style, cents = dice.choice(styles), dice.randrange(1, 100_000)
        wanted = claim(written(cents, *style))
        assert wanted.search(f"Total {written(cents, *style)} today")
        for other in (-cents, cents + 100_000 * dice.randrange(1, 5000), cents * 10):
            assert not wanted.search(f"Total {written(other, *style)} today")
