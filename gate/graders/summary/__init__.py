"""Version 2 of `semantic` and `faithfulness`, which check an answer clause by clause."""
