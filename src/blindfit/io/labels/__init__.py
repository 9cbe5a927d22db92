"""Labels in files: a target column, a sheet that was filled in, and the labelling page's file."""
