"""Test data: fixtures and examples as placeholders, and an item for each example and device."""
