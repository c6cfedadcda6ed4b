"""Arrays that are filled from the front."""

import numpy as np


def with_room(array: np.ndarray, used: int, more: int) -> np.ndarray:
    """`array` if `more` rows fit after the first `used`; otherwise a larger copy of those."""
    if used + more <= len(array):
        return array
    larger = np.empty((2 * (used + more), *array.shape[1:]), array.dtype)
    # As bytes, because numpy copies records field by field.
    larger[:used].view(np.uint8)[:] = array[:used].view(np.uint8)
    return larger
