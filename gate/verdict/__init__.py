"""From grades to a verdict. Pure functions: no files, processes or network."""
