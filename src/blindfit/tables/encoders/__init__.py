"""Texts and pictures as vectors, by a pretrained encoder."""
