"""Alignment, error counts and significance."""
