"""The search. It hands out subsets and gets scores back, and does not know the model."""
