"""Orderings of the columns: by correlation, by the magnitude measure and by scouting."""
