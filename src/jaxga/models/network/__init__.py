"""The small ReLU network, trained by XLA or by one Triton kernel."""
