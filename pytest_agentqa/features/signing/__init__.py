"""Signing a document, through its real page."""
