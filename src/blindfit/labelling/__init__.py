"""Labels: from files, joined to the rows that they describe; and from the labelling page."""
