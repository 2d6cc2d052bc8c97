"""Ways to call the system under test."""
