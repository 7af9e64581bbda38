"""The paper's experiments, and the figures that it printed."""
