"""Calling HTTP and chat endpoints, for the judge and for systems under test."""
