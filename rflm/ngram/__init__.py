"""Back-off n-gram models: counting, Kneser-Ney smoothing, the query trie and ARPA files."""
