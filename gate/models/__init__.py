"""Local models that score pairs of texts."""
