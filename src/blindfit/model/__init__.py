"""The fitted record, its file, and what follows from it: estimates, sets, decisions, a copy."""
