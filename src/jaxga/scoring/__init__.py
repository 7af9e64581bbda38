"""Metrics, the store, and the evaluator that turns jobs into results."""
