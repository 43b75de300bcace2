"""What the HTTP, shell and MCP toolsets share: text that may be JSON, and the checks and captures made on it."""
