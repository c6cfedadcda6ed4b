"""Compiling and caching, in a small installation of the runtime that has no cache yet."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rflm.runtime

STEPS = """
from rflm.runtime.kernels import step

FACTOR = 2

@step
def double(number):
    return FACTOR * number
"""
KERNELS = """
from rflm.runtime.kernels import kernel
from rflm.steps import double

@kernel
def quadruple(number):
    return double(double(number))

@kernel
def negate(number):
    return -number
"""
PROGRAM = """
from rflm.runtime.program import new_program, run_program

program = new_program("A program to test.")

@program.command()
def compute():
    from rflm.probe import negate, quadruple
    print(negate(quadruple(3)), "compiled" if quadruple.compiled.stats.cache_misses else "cached")

run_program(program, "probe")
"""
FIRST_RUN = ("-12 compiled\n", "probe: compiling for this machine; later runs reuse the result\n")
LATER_RUN = ("-12 cached\n", "")


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "site" / "rflm"
    runtime = Path(rflm.runtime.__file__).parent
    shutil.copytree(runtime, package / "runtime", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "__init__.py").touch()
    (package / "steps.py").write_text(STEPS)
    (package / "probe.py").write_text(KERNELS)
    return package


def run(package, home):
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("NUMBA_", "XDG_", "PYTHON"))
    }
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        cwd=package.parent,
        env={**inherited, "HOME": str(home)},
        capture_output=True,
        text=True,
        check=False,
    )
    return result.stdout, result.stderr


def forbid_directory(path):
    """Permission bits do not stop root, but a file in the way stops everyone."""
    path.touch()


def test_kernels_compile_once_with_one_message(package, tmp_path):
    assert run(package, tmp_path / "home") == FIRST_RUN
    assert run(package, tmp_path / "home") == LATER_RUN
    assert list(package.rglob("*.nbc"))


def test_an_upgrade_of_a_callee_in_another_file_is_noticed(package, tmp_path):
    assert run(package, tmp_path / "home") == FIRST_RUN
    (package / "steps.py").write_text(STEPS.replace("FACTOR = 2", "FACTOR = 10"))
    assert run(package, tmp_path / "home")[0] == "-300 compiled\n"


def test_a_read_only_installation_caches_in_the_home_directory(package, tmp_path):
    forbid_directory(package / "__pycache__")
    assert run(package, tmp_path / "home") == FIRST_RUN
    assert run(package, tmp_path / "home") == LATER_RUN
    assert list((tmp_path / "home").rglob("*.nbc"))


def test_nowhere_to_cache_is_one_line_with_the_remedy(package, tmp_path):
    forbid_directory(package / "__pycache__")
    forbid_directory(tmp_path / "home")
    [line] = run(package, tmp_path / "home")[1].splitlines()
    assert line.startswith("probe: error:")
    assert "set NUMBA_CACHE_DIR" in line
