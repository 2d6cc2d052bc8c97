"""From a gate to graded runs: loading, calling the system, grading."""
