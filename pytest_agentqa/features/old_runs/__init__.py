"""Clears the folders of old runs, when asked to."""
