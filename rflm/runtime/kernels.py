"""The decorators for compiled code: cached on disk, and releasing the GIL."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from rflm.runtime.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
log = logging.getLogger(__name__)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Other kernels may call it too."""
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError as error:
        raise InputError(
            "neither the installation nor the home directory can hold compiled code: "
            "set NUMBA_CACHE_DIR to a writable directory"
        ) from error


def step(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates and returns no array.

    It needs no Python wrapper, which shortens compiling, and no reference counting, whose atomic
    operations on every array argument cost more than most small functions do.
    """
    compiler = numba.njit(
        error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False
    )
    return cast(Function, compiler(function))


class _FirstCompilationNotice(event.Listener):
    announced = False

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__
        if not self.announced and module.startswith(("rflm.", "rescore.")):
            self.announced = True
            log.info("compiling for this machine; later runs reuse the result")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompilationNotice())
