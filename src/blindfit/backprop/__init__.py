"""Gradient steps for a stack of multilayer perceptrons, on NumPy or PyTorch."""
