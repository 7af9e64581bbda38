"""Independent units, splits, encoding and seeds: a `Dataset` to folds."""
