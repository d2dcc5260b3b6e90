"""Record linkage: which pairs of records are worth comparing, and how alike their fields are."""
