"""The directory that a job writes."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

from rescore.formats.transcripts import write_transcripts
from rescore.job.results import Results
from rescore.job.systems import unused_name
from rescore.report.job import format_report, format_rows, report_dict
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike, refuse_overwriting, replacing, write_text

REPORTS = ("report.json", "report.txt", "results.tsv")
SYSTEM_FILES = {"weights": "weights.json", "dev": "dev.txt", "test": "test.txt"}


class ReportDirectory:
    """The reports, and each system's hypotheses and weights. Other files there are left alone."""

    def __init__(self, path: PathLike, names: Iterable[str]) -> None:
        self.path = Path(path)
        stems: dict[str, str] = {}
        for name in names:
            # A name is anyone's text: it may hold slashes, or differ from another only in case.
            stems[name] = unused_name(re.sub(r"[^\w-]", "_", name)[:40], stems.values())
        self._files = {
            name: {role: f"systems/{stem}.{ending}" for role, ending in SYSTEM_FILES.items()}
            for name, stem in stems.items()
        }

    def prepare(self, inputs: Sequence[PathLike | None]) -> None:
        """Make the directory, stopping now if `write` would fail or would replace an input."""
        own = (file for files in self._files.values() for file in files.values())
        for file in (self.path / name for name in (*REPORTS, *own)):
            refuse_overwriting(file, inputs)
            if file.is_dir():
                raise InputError(f"{file}: is a directory: move it, or give another --out")
        for folder in (self.path, self.path / "systems"):
            try:
                folder.mkdir(parents=True, exist_ok=True)
                TemporaryFile(dir=folder).close()
            except OSError as error:
                raise InputError(
                    f"{folder}: cannot be written to ({error.strerror}): give another --out"
                ) from error

    def write(self, results: Results) -> None:
        """Write every file beside its place, and rename them only when all are complete."""
        report = report_dict(results)
        for name, files in self._files.items():
            report["systems"][name]["files"] = files
        texts = (json.dumps(report, indent=2) + "\n", format_report(results), format_rows(results))
        with ExitStack() as drafts:

            def draft(file: str) -> Path:
                return drafts.enter_context(replacing(self.path / file))

            for file, text in zip(REPORTS, texts, strict=True):
                write_text(draft(file), text)
            for name, files in self._files.items():
                system = results.systems[name]
                system.dev.weights.save(draft(files["weights"]))
                write_transcripts(draft(files["dev"]), system.dev.hypotheses)
                write_transcripts(draft(files["test"]), system.hypotheses)
