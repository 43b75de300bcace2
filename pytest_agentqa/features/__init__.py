"""Optional behaviour. Each folder has all of one feature: its hooks, toolset, settings and scenario keys."""
