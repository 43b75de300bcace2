"""`agentqa discover`: from an app's address to a recorded suite, by way of ordinary trial files and pytest runs."""
