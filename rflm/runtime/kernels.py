"""The decorators for compiled code: cached on disk, and releasing the GIL.

numba is imported when a kernel first runs, so opening a model or refusing bad input need not wait.
"""

from collections.abc import Callable
from functools import update_wrapper
from threading import RLock
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
_LOCK = RLock()


class Deferred:
    """Stands for a compiled function, in Python and in other compiled functions."""

    def __init__(self, function: Callable[..., Any], kind: str) -> None:
        self.function, self.kind = function, kind
        self._compiled: Any = None
        update_wrapper(self, function)

    @property
    def compiled(self) -> Any:
        if self._compiled is None:
            with _LOCK:
                from rflm.runtime.compiling import COMPILERS

                self._compiled = self._compiled or COMPILERS[self.kind](self.function)
        return self._compiled

    @property
    def _numba_type_(self) -> Any:
        from numba import typeof

        return typeof(self.compiled)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.compiled(*arguments, **named)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Other kernels may call it too."""
    return cast(Function, Deferred(function, "kernel"))


def step(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates and returns no array.

    It needs no Python wrapper, which shortens compiling, and no reference counting, whose atomic
    operations on every array argument cost more than most small functions do.
    """
    return cast(Function, Deferred(function, "step"))


def vector_step(function: Function) -> Function:
    """A `step` whose sums may be reordered, so that they run on vector registers."""
    return cast(Function, Deferred(function, "vector_step"))


def _prefetch(array: Any) -> None:
    """In a kernel: start loading an array's first element, without waiting for it."""


prefetch = cast(Callable[[Any], None], Deferred(_prefetch, "prefetch"))
