"""Labels from files, joined to the rows that they describe."""
