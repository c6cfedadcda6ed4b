"""Fixtures for what a fresh clone lacks (the shared data, the peers), and for running programs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parent.parent
PEERS = Path(os.environ.get("RFLM_PEERS", ROOT / ".peers"))
SEARCH_PATH = os.pathsep.join(
    [str(Path(sys.executable).parent), os.environ["PATH"], str(PEERS / "bin")]
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def lacking(reason):
    (pytest.fail if os.environ.get("RFLM_NO_SKIPS") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora and lattices."""
    folder = Path(os.environ.get("RFLM_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        lacking("needs the data folder: set RFLM_DATA")
    return folder


@pytest.fixture(scope="session")
def peer():
    """`peer("lattice-copy")` requires that program; `shell` then finds it."""

    def require(*programs):
        for program in programs:
            if shutil.which(program, path=SEARCH_PATH) is None:
                lacking(f"needs {program}: run local/install_peers.sh")

    return require


@pytest.fixture(scope="session")
def shell():
    """Run a bash command with our programs and the peers on the path; it must end as `ok` says."""

    def run(command, cwd=None, ok=True):
        result = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", command],
            cwd=cwd,
            env={**os.environ, "PATH": SEARCH_PATH},
            capture_output=True,
            text=True,
            check=False,
        )
        assert (result.returncode == 0) == ok, result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run
