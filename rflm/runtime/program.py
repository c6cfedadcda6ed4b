"""What the two programs share: logging, and errors as one line. Imports nothing slow."""

import atexit
import gc
import logging
import os
import signal
import sys

import typer

from rflm.runtime.errors import InputError


def new_program(description: str) -> typer.Typer:
    """A program with subcommands and plain help, which prints much sooner than styled help."""
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run_program(program: typer.Typer, name: str) -> None:
    """Run `program` on the process's arguments."""
    # Our threads are over trees and lattices; BLAS's own would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Unwinding on a polite kill removes half-written output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Otherwise the interpreter's last collections walk through all of numba, several times.
    atexit.register(gc.freeze)
    logging.basicConfig(format=f"{name}: %(message)s")
    for package in ("rflm", "rescore"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        program(prog_name=name)
    except InputError as error:
        sys.exit(f"{name}: error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"{name}: error: {place}{error.strerror or error}")
    except MemoryError:
        sys.exit(f"{name}: error: out of memory: use fewer --jobs or a smaller input")
