"""Plain text analysis, without models."""
