"""One pilot explores once, and proves all the criteria of a ticket. Each is still a trial of its own."""
