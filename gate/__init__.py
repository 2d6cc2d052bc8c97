"""Fieldgate: a per-field regression gate for structured LLM outputs."""

__version__ = "0.1.0"
