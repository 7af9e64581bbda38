"""Ask and tell over masks. A search imports no model, data or device code."""
