"""Names for the array and integer types in signatures and kernels."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Records = NDArray[Any]

signed = cast(Callable[[Any], int], np.int64)
"""In a kernel: one integer type for every call, so that the callee is compiled only once."""
unsigned = cast(Callable[[Any], int], np.uint64)
"""In a kernel: an index that numba need not check for counting from the end."""
