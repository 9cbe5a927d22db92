"""The search for several targets at once."""
