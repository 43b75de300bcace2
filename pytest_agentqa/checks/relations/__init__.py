"""Relations between captured values, such as `sum(lines) == total`."""
