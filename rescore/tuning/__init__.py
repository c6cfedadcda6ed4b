"""Weights, and the search for those with the fewest errors."""
