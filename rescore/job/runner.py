"""The order of the job's steps. Whatever can be wrong with the input shows before the slow ones."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from rescore.decoding import decode_batches
from rescore.formats.reading import input_files, read_lattices
from rescore.formats.specifiers import require_rereadable
from rescore.formats.symbols import WordTable, find_word_table
from rescore.formats.transcripts import TableSource, find_ids, read_speakers, read_transcripts
from rescore.job.rescoring import RescoringSystem
from rescore.job.results import Results, SystemResult
from rescore.job.systems import FIRST_PASS, cached_systems, check_names, load_systems
from rescore.report.directory import ReportDirectory
from rescore.rescoring.contexts import Contexts, find_speakers
from rescore.rescoring.diagnosis import heed_provenance
from rescore.rescoring.models import route_of
from rescore.rescoring.old_lm import load_old_lm
from rescore.rescoring.options import BEAM, Case, RescoringOptions, Route
from rescore.scoring.comparison import Comparison, compare_scores
from rescore.scoring.options import ScoringOptions
from rescore.scoring.scores import References
from rescore.tuning.tuner import BATCH_ARCS, check_lattices, tune_batches
from rescore.tuning.weights import Weights
from rflm.model import WordModel
from rflm.runtime.arrays import Ints
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike

log = logging.getLogger(__name__)


def run(
    *,
    dev: PathLike,
    dev_ref: TableSource,
    test: PathLike,
    test_ref: TableSource,
    lm: Mapping[str, PathLike | WordModel],
    out: PathLike,
    old_lm: PathLike | WordModel | None = None,
    words: PathLike | WordTable | None = None,
    utt2spk: TableSource | None = None,
    cache: bool = False,
    dev_utt2spk: TableSource | None = None,
    exact: bool = False,
    beam: float = BEAM,
    old_lm_route: Route | None = None,
    old_lm_scale: float = 1.0,
    check_old_lm: bool = True,
    case: Case | None = None,
    unit: str = "word",
    style: str = "kaldi",
    ignore_case: bool | None = None,
    jobs: int | None = None,
    allow_scp_pipes: bool = False,
) -> Results:
    """Rescore with each model of `lm`, tune on `dev`, apply to `test`, compare, and write `out`.

    Every system is compared with the first pass, and with the baseline: the first n-gram model in
    `lm`, or else the Kneser-Ney model that a forest holds, which is added as a system. `utt2spk`
    gives the speakers of the test set. The other arguments are those of `apply` and of `score`.

    `cache` adds a system `NAME+cache` for each model that has one, and Kneser-Ney with the same
    cache as their baseline. `dev_utt2spk` then gives the speakers of the development set.
    """
    check_names(lm)
    require_rereadable(test, "--test")  # It is not held, but read again for each model.
    scoring = ScoringOptions.parse(unit, style, ignore_case)
    options = RescoringOptions(
        exact=exact, beam=beam, old_lm_scale=old_lm_scale, check_old_lm=check_old_lm, case=case
    )
    route = None if old_lm is None else route_of(old_lm, old_lm_route)
    options, for_test = (heed_provenance(source, options, route) for source in (dev, test))
    if options != for_test:
        raise InputError(f"{dev} and {test} were not rescored alike: use the first-pass lattices")
    dev_refs, test_refs = References(dev_ref, scoring), References(test_ref, scoring)
    test_refs.require_words()
    speakers = None if utt2spk is None else read_speakers(utt2spk, test_refs.ids)
    table = find_word_table(dev, words)
    if words is None:
        _require_same_words(table, find_word_table(test))
    models, baseline = load_systems(lm, table, jobs)
    cached, cached_baseline = cached_systems(models) if cache else ({}, None)
    old = None if old_lm is None else load_old_lm(old_lm, table, old_lm_route, case, jobs)

    read = partial(
        read_lattices, alignments=False, allow_scp_pipes=allow_scp_pipes, batch_arcs=BATCH_ARCS
    )
    dev_batches = list(read(dev))
    check_lattices(dev_batches, table, dev_refs, dev)
    tuning = tune_batches(dev_batches, table, dev_refs, Weights(), jobs)
    texts = decode_batches(read(test), table, tuning.weights)
    first = SystemResult(tuning, test_refs.score(read_transcripts(texts, str(test))), texts)
    options = replace(options, lm_weight=tuning.weights.lm_weight)
    rescoring = [RescoringSystem(*named, table, old, options, jobs) for named in models.items()]
    if cache:
        dev_speakers = find_speakers(dev, dev_utt2spk, "--dev-utt2spk", utt2spk)
        contexts = (
            Contexts(dev_batches, table, tuning.weights, dev_speakers),
            Contexts(read(test), table, tuning.weights, find_speakers(test, utt2spk, "--utt2spk")),
        )
        rescoring += [
            RescoringSystem(*named, table, old, options, jobs, *contexts)
            for named in cached.items()
        ]
    for system in rescoring:
        system.check(dev_batches[0])
    files = _paths(
        {"dev": dev, "dev_ref": dev_ref, "test": test, "test_ref": test_ref}
        | {"old_lm": old_lm, "words": table.file, "utt2spk": utt2spk, "dev_utt2spk": dev_utt2spk}
    )
    directory = ReportDirectory(out, [FIRST_PASS, *models, *cached])
    directory.prepare(
        [*files.values(), *_paths(lm).values(), *input_files(dev), *input_files(test)]
    )
    notes = list(_notes(dev_refs, test_refs, baseline))
    for note in notes:
        log.warning(note)

    systems = {FIRST_PASS: first}
    for system in rescoring:
        tuning = system.tune(dev_batches, dev_refs, first.dev.weights)
        texts = system.decode(read(test), tuning.weights)
        if texts.keys() != first.hypotheses.keys():
            raise InputError(f"{test}: changed while the job ran: run it again")
        score = test_refs.score(read_transcripts(texts), check=False)
        systems[system.name] = SystemResult(tuning, score, texts)
    comparisons = _against(FIRST_PASS, systems, systems, speakers)
    if baseline:
        comparisons += _against(baseline, systems, systems, speakers)
    if cached_baseline:
        comparisons += _against(cached_baseline, cached, systems, speakers)
    results = Results(systems, baseline, comparisons, files | {"lm": _paths(lm)}, notes)
    directory.write(results)
    return results


def _require_same_words(table: WordTable, other: WordTable) -> None:
    if other.words != table.words:
        raise InputError(
            f"{table.file} and {other.file} differ: decode both sets with the same words.txt"
        )


def _paths(inputs: Mapping[str, object]) -> dict[str, str]:
    """Those of the inputs that are files."""
    return {
        name: str(given) for name, given in inputs.items() if isinstance(given, str | os.PathLike)
    }


def _notes(dev: References, test: References, baseline: str | None) -> Iterator[str]:
    rows = find_ids(dev.ids, test.ids)
    # Ids alone may coincide, as when each set is numbered from 1.
    if shared := sum(
        dev.transcripts.words_of(own) == test.transcripts.words_of(other)
        for own, other in enumerate(rows.tolist())
        if other >= 0
    ):
        yield f"{shared} test utterances are also in dev, so the test figures are too good."
    if baseline is None:
        yield "No model is or holds an n-gram model, so the only baseline is the first pass."


def _against(
    baseline: str, names: Iterable[str], systems: Mapping[str, SystemResult], speakers: Ints | None
) -> list[Comparison]:
    return [
        compare_scores((baseline, name), systems[baseline].test, systems[name].test, speakers)
        for name in names
        if name not in (FIRST_PASS, baseline)
    ]
