"""Getting labels, and doubting them: votes, well-formed tags, and the choice of what to label next."""
