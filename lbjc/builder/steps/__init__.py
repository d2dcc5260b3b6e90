"""The steps of a build, and the order in which they run."""
