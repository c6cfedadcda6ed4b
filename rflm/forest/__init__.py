"""Decision trees over histories, and the forests made of them."""
