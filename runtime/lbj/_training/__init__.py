"""One way to extract, fit and score, for classifiers and inferences. Builds, tuning and the report all use it."""
