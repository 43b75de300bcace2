"""Steps and checks in plain words, for readers who don't program. Pure, and the same in every report."""
