"""The stages that learn from the pool."""
