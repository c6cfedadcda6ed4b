"""Print how long a model takes to open: first with the imports that it needs, then again."""

import sys
import time

import rflm

for metric in ("import_and_open_seconds", "open_seconds"):
    began = time.perf_counter()
    rflm.load_model(sys.argv[1])
    print(f"{metric}\t{time.perf_counter() - began:.3f}")
