"""What the decorators of `kernels` do with numba."""

import hashlib
import logging
from collections.abc import Callable
from numbers import Number
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from rflm.runtime.errors import InputError
from rflm.runtime.kernels import Deferred

log = logging.getLogger(__name__)
_STEP_OPTIONS = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def _fingerprint(function: Callable[..., Any], seen: set[object]) -> bytes:
    """A digest of a function's source file, the numbers it names and the functions it calls."""
    seen.add(function)
    digest = hashlib.sha256(Path(function.__code__.co_filename).read_bytes())
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if isinstance(value, Number):
            digest.update(repr(value).encode())
        elif isinstance(value, Deferred) and value.function not in seen:
            digest.update(_fingerprint(value.function, seen))
    return digest.digest()


class _CalleeAwareCache(FunctionCache):
    """numba watches only a kernel's own file, so after an upgrade it could run an old callee."""

    def _index_key(self, signature: object, codegen: object) -> tuple[object, bytes]:
        return super()._index_key(signature, codegen), _fingerprint(self._py_func, set())

    def load_overload(self, signature: object, context: object) -> object:
        """numba would first import all that compiling needs, which is a third of our start-up."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def _kernel(function: Callable[..., Any]) -> Any:
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    try:
        compiled._cache = _CalleeAwareCache(function)
    except RuntimeError as error:
        raise InputError(
            "neither the installation nor the home directory can hold compiled code: "
            "set NUMBA_CACHE_DIR to a writable directory"
        ) from error
    return compiled


@intrinsic
def _prefetch(_: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(array)(context, builder, arguments[0]).data
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for_reading, into_every_cache, as_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        address = builder.bitcast(start, cgutils.voidptr_t)
        builder.call(function, [address, for_reading, into_every_cache, as_data])

    return numba.void(array), generate


@numba.njit(**_STEP_OPTIONS)
def _prefetch_step(array: Any) -> None:
    _prefetch(array)


COMPILERS: dict[str, Callable[[Any], Any]] = {
    "kernel": _kernel,
    "step": numba.njit(**_STEP_OPTIONS),
    "vector_step": numba.njit(fastmath={"reassoc", "contract"}, **_STEP_OPTIONS),
    "prefetch": lambda _: _prefetch_step,
}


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
