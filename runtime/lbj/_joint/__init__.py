"""The weights that an inference owns, and training them together."""
