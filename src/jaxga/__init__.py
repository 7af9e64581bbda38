"""Feature selection by a genetic algorithm whose whole population trains at once."""
