"""Evaluators that score an app's output from 0 to 1. judging.py lists them."""
