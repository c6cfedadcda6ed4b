"""The `rflm` program."""

from rflm.cli.commands import program
from rflm.runtime.program import run_program


def main() -> None:
    run_program(program, "rflm")
