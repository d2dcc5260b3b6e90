"""The `lbjc` command."""
