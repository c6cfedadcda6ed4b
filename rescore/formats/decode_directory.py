"""Kaldi's decode directories: `lat.1.gz` to `lat.N.gz`, and `num_jobs`."""

import gzip
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rescore.formats.provenance import NOTE, Provenance
from rflm.runtime.errors import InputError
from rflm.runtime.files import open_text, write_text

_ARCHIVE = re.compile(r"lat\.([1-9][0-9]*)\.gz")
_OTHERS = ("num_jobs", NOTE)
_UNFINISHED = "unfinished"


def job_archives(folder: Path) -> list[Path]:
    """The archive of each job. Without `num_jobs`, the highest number present counts."""
    present = {
        int(match[1]) for file in folder.iterdir() if (match := _ARCHIVE.fullmatch(file.name))
    }
    if not present:
        raise InputError(f"{folder}: has no lat.1.gz: pass a Kaldi decode directory or an archive")
    count = max(present)
    if (folder / "num_jobs").exists():
        with open_text(folder / "num_jobs") as stream:
            stated = stream.read().strip()
        if stated == _UNFINISHED:
            raise InputError(
                f"{folder}: was being replaced when its writer stopped: write it again"
            )
        if not re.fullmatch(r"[1-9][0-9]{0,8}", stated):
            raise InputError(f"{folder / 'num_jobs'}: is not a number of jobs: write {count} in it")
        count = int(stated)
    for job in range(1, count + 1):
        if job not in present:
            raise InputError(f"{folder}: lat.{job}.gz of {count} is missing: run that job again")
        if (folder / f"lat.{job}.gz").stat().st_size == 0:
            raise InputError(f"{folder}: lat.{job}.gz has no bytes at all: run that job again")
    if max(present) > count:
        raise InputError(
            f"{folder}: has lat.{max(present)}.gz, but num_jobs is {count}: "
            "correct num_jobs, or remove what an earlier run left"
        )
    return [folder / f"lat.{job}.gz" for job in range(1, count + 1)]


def own_files(folder: Path) -> list[Path]:
    """The files that writing lattices to `folder` would replace or remove."""
    files = folder.iterdir() if folder.is_dir() else ()
    return [file for file in files if _ARCHIVE.fullmatch(file.name) or file.name in _OTHERS]


@contextmanager
def replacing(folder: Path, jobs: int, provenance: Provenance | None) -> Iterator[list[Path]]:
    """Give a path for each job's archive, and move them into `folder` on success.

    Only the archives, `num_jobs` and the note of an existing directory are replaced.
    """
    folder = folder.resolve()
    hidden = f".part-{secrets.token_hex(4)}"
    draft = folder / hidden if folder.is_dir() else folder.with_name(f"{hidden}-{folder.name}")
    draft.mkdir(parents=True)
    archives = [draft / f"lat.{job}.gz" for job in range(1, jobs + 1)]
    try:
        yield archives
        for archive in archives:
            if not archive.exists():
                archive.write_bytes(gzip.compress(b"", mtime=0))
        write_text(draft / "num_jobs", f"{jobs}\n")
        if provenance:
            provenance.write(draft)
        if folder.is_dir():
            _move_into(folder, own_files(draft), draft / "num_jobs")
        else:
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _move_into(folder: Path, files: list[Path], count: Path) -> None:
    # Several renames are not one step, so until the last, `num_jobs` makes readers stop.
    marker = count.with_name(_UNFINISHED)
    write_text(marker, f"{_UNFINISHED}\n")
    marker.replace(folder / count.name)
    names = {file.name for file in files}
    for file in files:
        if file != count:
            file.replace(folder / file.name)
    for earlier in own_files(folder):
        if earlier.name not in names:
            earlier.unlink()
    count.replace(folder / count.name)
