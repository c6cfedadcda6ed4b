"""The lattice tools: each streams lattices through an algorithm of `rescore.lattice`."""
