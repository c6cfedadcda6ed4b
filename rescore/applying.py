"""From lattices on disk to lattices on disk: `rescore apply` and `rescore convert`."""

import logging
from collections.abc import Mapping
from pathlib import Path

from rescore.formats.provenance import Provenance, read_provenance
from rescore.formats.reading import read_lattices
from rescore.formats.specifiers import require_rereadable
from rescore.formats.symbols import WordTable, find_word_table, read_word_table
from rescore.formats.transcripts import TableSource
from rescore.formats.writing import LatticeWriter, Piece
from rescore.lattice.batch import LatticeBatch
from rescore.rescoring.contexts import Contexts, find_speakers
from rescore.rescoring.diagnosis import heed_provenance
from rescore.rescoring.models import load_lm, route_of
from rescore.rescoring.old_lm import load_old_lm
from rescore.rescoring.options import (
    BEAM,
    LM_WEIGHT,
    MAX_HISTORIES,
    Case,
    Format,
    RescoringOptions,
    Route,
)
from rescore.rescoring.rescorer import Rescorer
from rescore.tuning.weights import Weights
from rflm.model import WordModel
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike
from rflm.runtime.progress import track
from rflm.runtime.threads import ordered_map

log = logging.getLogger(__name__)


def apply(
    source: PathLike,
    out: PathLike,
    *,
    lm: PathLike | WordModel | None = None,
    old_lm: PathLike | WordModel | None = None,
    words: PathLike | WordTable | None = None,
    exact: bool = False,
    lm_weight: float = LM_WEIGHT,
    beam: float = BEAM,
    max_arcs: int | None = None,
    max_histories: int = MAX_HISTORIES,
    interpolate: float = 1.0,
    old_lm_route: Route | None = None,
    old_lm_scale: float = 1.0,
    check_old_lm: bool = True,
    unk_cost: float | None = None,
    case: Case | None = None,
    cache: bool = False,
    utt2spk: TableSource | None = None,
    jobs: int | None = None,
    allow_scp_pipes: bool = False,
) -> int:
    """Replace the language model of Kaldi lattices, and return how many were written.

    A path's graph cost gains `interpolate` * (new cost - `old_lm_scale` * old cost), and
    `unk_cost` for each word that the new LM lacks. Acoustic costs and alignments stay.

    Args:
        source: A decode directory, an rspecifier or an archive.
        out: A wspecifier, or a path that takes the form of `source`.
        lm: One of our models, ARPA or a `G.carpa`. Without it the old LM is only taken out.
        old_lm: The LM that the lattices hold: a `G.fst`, or any file that `lm` may be.
        words: The `words.txt`, if it does not lie by the lattices.
        exact: Keep every path, with its exact cost.
        lm_weight: The LM weight to prune at.
        beam: Keep the paths within this of the best, in graph + acoustic / `lm_weight`.
        max_arcs: A larger lattice gets a tighter beam; with `exact`, a larger result is refused.
        max_histories: The most histories that pruning keeps apart at one state.
        interpolate: The new LM's share against the old.
        old_lm_route: `cheapest` after a decoder, `backoff` after an earlier rescoring. By default
            it is the latter only for a `G.carpa`.
        old_lm_scale: The factor that the old LM has in the graph costs; 0 if they hold none.
        check_old_lm: Stop if the lattices seem to hold the new LM already.
        unk_cost: By default, `interpolate` times the log of the number of words that `lm` lacks.
        case: The case in which to look up the words that an LM lacks as they are.
        cache: Let a forest draw on first-pass hypotheses of the speaker's other utterances.
        utt2spk: For `cache`, each utterance's speaker or recording; by default `source/utt2spk`.
        jobs: Threads; the result is the same for any number.
        allow_scp_pipes: Run the commands that an scp file holds.
    """
    options = RescoringOptions(
        exact=exact,
        lm_weight=lm_weight,
        beam=beam,
        max_arcs=max_arcs,
        max_histories=max_histories,
        interpolate=interpolate,
        old_lm_scale=old_lm_scale,
        unk_cost=unk_cost,
        case=case,
        check_old_lm=check_old_lm,
    )
    if lm is None and old_lm is None:
        raise InputError("no language model: pass the new one as --lm, and the old as --old-lm")
    options = heed_provenance(
        source, options, None if old_lm is None else route_of(old_lm, old_lm_route)
    )
    table = find_word_table(source, words)
    files = [Path(name) for name in (lm, old_lm) if not isinstance(name, WordModel | None)]
    for file in files:
        file.stat()  # A mistyped path need not wait for a large ARPA file to be read.
    speakers = find_speakers(source, utt2spk, "--utt2spk") if cache else None
    if speakers is not None:
        require_rereadable(source, "with --cache the input")
        files += [] if isinstance(speakers, Mapping) else [Path(speakers)]
    writer = LatticeWriter(out, source, protect=[*files, table.file])
    old = None if old_lm is None else load_old_lm(old_lm, table, old_lm_route, case, jobs)
    model = None if lm is None else load_lm(lm, table, jobs)
    contexts = None
    if model is not None and speakers is not None:
        model = model.with_cache()
        first_pass = read_lattices(source, alignments=False, allow_scp_pipes=allow_scp_pipes)
        contexts = Contexts(first_pass, table, Weights(lm_weight), speakers)
    rescorer = Rescorer(model, table, old, options)
    batches = read_lattices(source, allow_scp_pipes=allow_scp_pipes)
    encoded = rescorer.map(
        lambda batch: writer.encode(rescorer.fold(batch)), batches, jobs, contexts
    )
    name = "a model in memory" if isinstance(lm, WordModel) else None if lm is None else str(lm)
    note = Provenance(name, interpolate, rescorer.weights.unk_cost or 0.0)
    count = writer.write(track(encoded, "rescoring"), note)
    log.info("wrote %d lattices to %s", count, out)
    return count


def convert(
    source: PathLike,
    out: PathLike,
    *,
    to: Format,
    words: PathLike | None = None,
    jobs: int | None = None,
    allow_scp_pipes: bool = False,
) -> int:
    """Write lattices in another format, sorted and trimmed, and return how many were written.

    Args:
        to: `kaldi` or `kaldi-text`; both are CompactLattice archives.
        words: A `words.txt` that must have every word id of the lattices.
    """
    if to not in tuple(Format):
        raise InputError(f"--to is {to}: give one of {', '.join(Format)}")
    table = None if words is None else read_word_table(words)
    writer = LatticeWriter(out, source, to == Format.KALDI_TEXT, [words] if words else [])

    def encode(batch: LatticeBatch) -> list[Piece]:
        if table:
            table.check(batch)
        return writer.encode(batch)

    batches = read_lattices(source, allow_scp_pipes=allow_scp_pipes)
    return writer.write(
        track(ordered_map(encode, batches, jobs), "converting"), read_provenance(source)
    )
