"""Replacing the language model of lattices."""
