"""Journey mode: only what the page offers, and a count of what each task took."""
