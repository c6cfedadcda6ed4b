"""What the tools share: lattices that stream through threads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from rescore.formats.reading import read_lattices
from rescore.formats.symbols import WordTable
from rescore.lattice.batch import LatticeBatch
from rflm.runtime.files import PathLike
from rflm.runtime.progress import track
from rflm.runtime.threads import ordered_map

Result = TypeVar("Result")


@dataclass(frozen=True)
class LatticeSource:
    """A place to read lattices from, and the word table to check them against, if any."""

    place: PathLike
    words: WordTable | None
    jobs: int | None
    allow_scp_pipes: bool

    def map(
        self, function: Callable[[LatticeBatch], Result], task: str, alignments: bool = False
    ) -> Iterator[Result]:
        """The result of `function` for each batch, in order. `task` labels the progress bar."""

        def checked(batch: LatticeBatch) -> Result:
            if self.words is not None:
                self.words.check(batch)
            return function(batch)

        batches = read_lattices(
            self.place, alignments=alignments, allow_scp_pipes=self.allow_scp_pipes
        )
        yield from track(ordered_map(checked, batches, self.jobs), task)
