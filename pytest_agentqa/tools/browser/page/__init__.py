"""A page as a tree: how it is read, how targets find its nodes, and how it is shown as text."""
