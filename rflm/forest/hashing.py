"""Randomness as a function of its arguments, so that no result depends on the order of work."""

import numpy as np

from rflm.runtime.kernels import step


@step
def draw(seed: int, item: int) -> int:
    """32 well-mixed bits for a pair of integers (the SplitMix64 finaliser)."""
    bits = np.uint64(seed) * np.uint64(0xD1342543DE82EF95) + np.uint64(item)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(32))  # type: ignore[return-value]
