"""Chunks, devices, hosts and resident folds. The engine knows no model."""
