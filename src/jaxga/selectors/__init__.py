"""The scikit-learn faces of the core."""
