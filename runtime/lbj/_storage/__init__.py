"""Arrays as bytes: the model file, and what the build keeps for itself."""
