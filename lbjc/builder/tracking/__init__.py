"""What each step depends on, and whether that has changed since it last ran."""
