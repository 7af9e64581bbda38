"""The one core behind both interfaces: a dataset and options in, a result out."""
