"""From a spec's text to frozen nodes with spans."""
