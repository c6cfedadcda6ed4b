"""Kaldi's decode directories: `lat.1.gz` to `lat.N.gz`, and `num_jobs`."""

import re
from pathlib import Path

from rflm.runtime.errors import InputError
from rflm.runtime.files import open_text

_ARCHIVE = re.compile(r"lat\.([1-9][0-9]*)\.gz")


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
        if not re.fullmatch(r"[1-9][0-9]{0,8}", stated):
            raise InputError(f"{folder / 'num_jobs'}: is not a number of jobs: write {count} in it")
        count = int(stated)
    for job in range(1, count + 1):
        if job not in present:
            raise InputError(f"{folder}: lat.{job}.gz of {count} is missing: run that job again")
    return [folder / f"lat.{job}.gz" for job in range(1, count + 1)]
