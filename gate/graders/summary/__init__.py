"""What `semantic` and `faithfulness` need to check an answer clause by clause."""
