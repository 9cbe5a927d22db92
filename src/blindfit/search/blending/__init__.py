"""The ways to join the candidates into one model."""
