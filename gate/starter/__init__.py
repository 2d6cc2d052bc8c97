"""What gets a team started: `gate init`, and the schema for editors."""
