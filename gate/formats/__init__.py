"""Readers and writers of Fieldgate's file formats."""
