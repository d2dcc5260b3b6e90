"""A generated package at run time: its instances, and the models and caches that each one owns."""
