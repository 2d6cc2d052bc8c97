"""The files Fieldgate reads and writes."""
