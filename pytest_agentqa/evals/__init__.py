"""Datasets and figures. An app imports wrap() from this folder in production, so this file imports nothing."""
