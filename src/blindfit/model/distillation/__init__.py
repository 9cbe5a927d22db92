"""One small net that copies a fitted model."""
