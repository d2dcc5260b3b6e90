"""A trained classifier's state, in memory and on disk."""
