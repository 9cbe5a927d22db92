"""A file to a frame, and a frame to a file."""
