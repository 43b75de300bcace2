"""What a check means, for every toolset: how text and values match, and what a check that held proves."""
