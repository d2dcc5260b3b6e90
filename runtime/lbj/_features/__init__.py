"""From what classifiers sense to rows of integer ids."""
