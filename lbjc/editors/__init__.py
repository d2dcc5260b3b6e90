"""What editors and highlighters use. Nothing here runs the user's code."""
