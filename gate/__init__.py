"""Fieldgate: a per-field regression gate for structured LLM outputs.

The names in `__all__` are the whole public API. Submodules are private.
"""

from gate.api import Report, check

__version__ = "0.1.0"
__all__ = ["Report", "__version__", "check"]
