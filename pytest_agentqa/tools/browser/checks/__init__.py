"""Checking a page: what is expected, when the page is ready to be asked, and what a person could see."""
