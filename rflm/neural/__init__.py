"""Small networks in numpy: the forest's gate, and the word vectors behind it."""
