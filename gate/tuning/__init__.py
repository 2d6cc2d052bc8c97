"""Making a text grader trustworthy: calibrate, review and audit."""
