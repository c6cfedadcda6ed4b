"""What the scripts for a Kaldi recipe's `local/` do."""
