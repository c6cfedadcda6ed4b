"""Rescoring a decode directory as a job for each archive."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from rescore.dropins.jobs import run_jobs
from rescore.formats import decode_directory
from rescore.formats.provenance import read_provenance
from rescore.formats.symbols import read_word_table
from rflm.runtime.errors import InputError
from rflm.runtime.files import open_bytes, refuse_overwriting

log = logging.getLogger(__name__)

_SCORES = (
    "[wc]er_[0-9]*_*",
    "scoring_kaldi/best_[wc]er",
    "scoring_kaldi/penalty_*/*.txt",
    "scoring_kaldi/[wc]er_details/*",
)
"""What scoring made of earlier lattices. Later steps would take it for that of the new ones."""


def find_new_lm(old_lang: Path, new: Path) -> tuple[Path, Path]:
    """The model that `new` stands for, and the lang directory to score with."""
    if not any((new / name).exists() for name in ("words.txt", "G.carpa")):
        new.stat()
        return new, old_lang
    old_words, new_words = old_lang / "words.txt", new / "words.txt"
    if read_word_table(old_words).words != read_word_table(new_words).words:
        raise InputError(
            f"{old_words} and {new_words} differ: give the new LM as an ARPA file or a model, "
            "whose words are matched by spelling"
        )
    if not (new / "G.carpa").exists():
        raise InputError(f"{new}: has no G.carpa: give the new LM as an ARPA file or a model")
    return new / "G.carpa", new


def apply_in_jobs(source: Path, out: Path, options: Sequence[str], launcher: list[str]) -> None:
    """`rescore apply` with `options`. The lattices of `out` change only if every job succeeds."""
    archives = decode_directory.job_archives(source)
    for file in decode_directory.own_files(out):
        refuse_overwriting(file, archives)
    if named := [word for word in (str(out), *options) if "JOB" in word]:
        raise InputError(f"{named[0]}: JOB would be replaced by each job's number: rename it")
    if not (ranges := list(_jobs_with_lattices(archives))):
        raise InputError(f"{source}: holds no lattices: check the step that wrote it")
    earlier = read_provenance(source)
    out.mkdir(parents=True, exist_ok=True)
    # Each job reads and writes a decode directory of its own, since only those carry the note.
    with TemporaryDirectory(prefix=".part-", dir=out) as name:
        work = out / Path(name).name
        for job, archive in enumerate(archives, 1):
            (own := work / f"in.{job}").mkdir()
            (own / "lat.1.gz").symlink_to(archive.resolve())
            if earlier:
                earlier.write(own)
        arguments = ["apply", str(work / "in.JOB"), str(work / "out.JOB"), *options]
        for jobs in ranges:
            try:
                said = run_jobs(launcher, out / "log" / "rescorelm.JOB.log", arguments, jobs)
            except InputError as error:
                raise InputError(_with_real_names(str(error), work, source)) from None
            for line in said:
                log.warning("%s", _with_real_names(line, work, source))
        note = read_provenance(work / f"out.{ranges[0][0]}")
        with decode_directory.replacing(out, len(archives), note) as drafts:
            for job in chain(*ranges):
                (work / f"out.{job}" / "lat.1.gz").replace(drafts[job - 1])
    for pattern in _SCORES:
        for file in out.glob(pattern):
            file.unlink()


def _jobs_with_lattices(archives: list[Path]) -> Iterator[range]:
    """The runs of jobs whose archives are not empty."""

    def has_lattices(job: int) -> bool:
        with open_bytes(archives[job - 1]) as stream:
            return bool(stream.read(1))

    for wanted, run in groupby(range(1, len(archives) + 1), has_lattices):
        if wanted:
            jobs = list(run)
            yield range(jobs[0], jobs[-1] + 1)


def _with_real_names(message: str, work: Path, source: Path) -> str:
    return re.sub(
        re.escape(str(work)) + r"/in\.([0-9]+)(/lat\.1\.gz)?",
        lambda match: str(source / f"lat.{match[1]}.gz" if match[2] else source),
        message,
    )
