"""Using and looking into a package as it was last built."""
