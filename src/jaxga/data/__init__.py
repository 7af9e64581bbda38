"""Tables in, arrays out: reading, column roles, encoding, splits and the synthetic table."""
