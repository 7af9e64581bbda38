"""Is the gain real? Outer folds, baselines, stability and the permutation test."""
