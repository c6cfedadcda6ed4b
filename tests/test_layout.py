"""What may import what, and what an installation needs."""

import ast
import re
import sys
import tomllib
from importlib import import_module
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.conftest import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIREMENTS = [
    Requirement(line)
    for lines in (PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
    for line in lines
]


def imported_by(package):
    """The top-level name of everything that the package imports, inside functions too."""
    names = set()
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module)
    return {name.split(".")[0] for name in names}


def test_models_know_nothing_of_rescoring():
    assert "rflm" in imported_by("rescore")
    assert "rescore" not in imported_by("rflm")


def test_every_imported_library_is_declared():
    declared = {canonicalize_name(requirement.name) for requirement in REQUIREMENTS}
    declared.add("llvmlite")  # The other half of numba, which chooses its version.
    providers = packages_distributions()
    imported = imported_by("rflm") | imported_by("rescore")
    for name in imported - sys.stdlib_module_names - {"rflm", "rescore"}:
        assert declared & set(map(canonicalize_name, providers[name])), name


def test_every_requirement_is_pinned_within_its_range():
    pins = re.findall(r"^([\w.-]+)==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    versions = {canonicalize_name(name): version for name, version in pins}
    for requirement in REQUIREMENTS:
        assert versions[canonicalize_name(requirement.name)] in requirement.specifier


@pytest.mark.parametrize("package", ["rflm", "rescore"])
def test_every_exported_name_exists(package):
    module = import_module(package)
    assert module.__all__
    assert [name for name in module.__all__ if not hasattr(module, name)] == []


@pytest.mark.parametrize("command", ["rflm", "rflm train", "rescore", "rescore run"])
def test_help_imports_nothing_slow(shell, command):
    result = shell(f"PYTHONPROFILEIMPORTTIME=1 {command} --help")
    imported = {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}
    assert result.stdout.startswith(f"Usage: {command}")
    assert "typer" in imported
    assert not imported & {"numpy", "numba"}


def test_setup_refuses_an_old_python(shell, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 10, 14)")
    shell(f"cp '{ROOT}'/{{Makefile,pyproject.toml,constraints.txt}} .", cwd=tmp_path)
    result = shell("PYTHONPATH=. make setup PYTHON=python", cwd=tmp_path, ok=False)
    assert "Python 3.11 or later is needed" in result.stderr
    assert not (tmp_path / ".venv").exists()
