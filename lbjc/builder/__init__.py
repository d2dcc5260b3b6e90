"""From a program to a trained package on disk."""
