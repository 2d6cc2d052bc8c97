"""The stages that commands are made of: load, run, grade, check, record."""
