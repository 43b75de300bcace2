"""Which addresses coverage visits."""

import pytest

from pytest_agentqa.features.coverage.inventory import Inventory
from pytest_agentqa.features.coverage.settings import CoverageSettings


@pytest.mark.parametrize(
    "address_of",
    [
        lambda n: f"/calendar/{2000 + n // 12}/{n % 12}",
        lambda n: f"/day?on=2027-01-{n}&view=week",
        lambda n: "/docs" + "/more" * n,
        lambda n: f"/orders/{n * 2654435761:032x}",
        lambda n: "/tags/" + "".join(chr(97 + int(digit)) for digit in str(n)),
    ],
)
def test_endless_addresses_are_sampled(address_of):
    inventory = Inventory("http://localhost", CoverageSettings())
    for number in range(1, 300):
        inventory.add(address_of(number), "link")
    assert 5 <= len(inventory.entries) <= 50
