"""The learning algorithms, and the weights that they train."""
