"""What can be wrong with a spec or a build, where, and how that is shown."""
