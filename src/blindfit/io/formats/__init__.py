"""A reader for each format. Text files and worksheets share the search for their layout."""
