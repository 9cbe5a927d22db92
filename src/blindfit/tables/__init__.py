"""A frame to typed columns."""
