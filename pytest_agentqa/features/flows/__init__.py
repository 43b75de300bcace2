"""Flows: steps that are recorded once, and that any trial uses as its setup or teardown."""
