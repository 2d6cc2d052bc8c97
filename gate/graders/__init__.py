"""One module per grader, behind the interface in `base`."""
