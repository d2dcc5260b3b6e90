"""The Jinja templates of generated packages."""
