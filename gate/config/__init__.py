"""thresholds.yaml: what it may hold, and how it is read and edited."""
