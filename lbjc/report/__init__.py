"""`lbjc report`: one HTML page about a built package."""
