"""What a page sends and receives: guarding it, waiting for it, and reporting it."""
