"""Models that follow the text they are reading."""
