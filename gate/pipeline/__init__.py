"""What the commands do, from the thresholds file to what a report shows."""
