"""time_call.py FUNCTION ARGUMENT...: the wall time of a function of rflm, called from Python.

The first call pays for the imports and for loading compiled code, and the second does not.
"""

import sys
import time

import rflm

function, *arguments = sys.argv[1:]
for call in ("first", "second"):
    began = time.perf_counter()
    getattr(rflm, function)(*arguments)
    print(f"{function}_{call}_call_seconds\t{time.perf_counter() - began:.3f}")
