"""Words, vocabularies and corpora."""
