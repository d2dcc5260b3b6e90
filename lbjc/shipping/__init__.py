"""`lbjc package`: a built package as a wheel that needs nothing else of the project."""
