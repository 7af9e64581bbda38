"""The one core behind both interfaces: a dataset and options in, a result out."""

MODEL = "model.zip"
"""The saved model's file, in the folder of a run."""
