"""The note in a decode directory that says what `rescore apply` did to its lattices."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from rescore.formats.specifiers import parse_input
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike, open_text, write_text

NOTE = "rescored.json"


@dataclass(frozen=True)
class Provenance:
    lm: str | None
    """None if the old LM was only taken out."""
    interpolate: float
    unk_cost: float

    def write(self, folder: Path) -> None:
        """Call it once the archives are complete."""
        note = {"version": 1, **asdict(self), "first_archive_bytes": _first_size(folder)}
        write_text(folder / NOTE, json.dumps(note, indent=2) + "\n")


def read_provenance(source: PathLike) -> Provenance | None:
    """None unless `source` is a directory with a note, and with the lattices that it describes."""
    folder = parse_input(source).path
    if folder is None or not (folder / NOTE).is_file():
        return None
    with open_text(folder / NOTE) as stream:
        try:
            note = json.load(stream)
            found = Provenance(note["lm"], float(note["interpolate"]), float(note["unk_cost"]))
            return found if note["first_archive_bytes"] == _first_size(folder) else None
        except (json.JSONDecodeError, KeyError, TypeError, ValueError):
            raise InputError(f"{folder / NOTE}: is damaged: rescore again, or remove it") from None


def _first_size(folder: Path) -> int:
    return (folder / "lat.1.gz").stat().st_size
