"""The product under test: its server and its surroundings."""
