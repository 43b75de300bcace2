"""Acting on a page: finding the element, working it, and reporting what followed."""
