"""What a run works on: the rows, the target, the folds and the metric."""
