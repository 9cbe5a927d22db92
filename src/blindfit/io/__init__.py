"""A file to a frame, and a frame to a file. Files of labels are among them."""
