"""Every page, as every persona, with no model."""
