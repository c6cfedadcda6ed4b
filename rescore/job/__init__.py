"""The whole job: rescore, tune, apply, compare and report."""
