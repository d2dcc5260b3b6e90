"""The objects that generated packages give their users, with just the members that the manual describes."""
