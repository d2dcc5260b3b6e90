"""Rules that the solver knows as wholes, such as "these arcs make a tree". They work on arrays of numbered pairs."""
