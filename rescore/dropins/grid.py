"""Scoring a decode directory on a grid of weights, into the files that Kaldi's scripts write."""

import logging
import os
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from rescore.dropins.details import format_details
from rescore.formats.reading import read_lattices
from rescore.formats.symbols import WordTable, read_word_table
from rescore.formats.transcripts import find_ids, read_speakers, read_transcripts
from rescore.lattice.batch import ACOUSTIC, GRAPH
from rescore.lattice.best_path import sweep_best_paths
from rescore.report.scores import format_errors, format_rate, format_score
from rescore.scoring.options import ScoringOptions, Unit
from rescore.scoring.scores import References
from rescore.scoring.units import split_word
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike, open_text, write_text

log = logging.getLogger(__name__)

MOST_SETTINGS = 2_000
_NUMBER = re.compile(r"[-+]?([0-9]{1,9}\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9])?")

Setting = tuple[int, str]
"""An LM weight, and a word penalty as it was spelled, since it is part of file names."""


def score_grid(
    data: PathLike,
    lang: PathLike,
    decode: PathLike,
    *,
    min_lmwt: int = 7,
    max_lmwt: int = 17,
    word_ins_penalty: str = "0.0,0.5,1.0",
    unit: str = "word",
    ignore_case: bool | None = None,
    stats: bool = True,
    stage: int = 0,
) -> str:
    """Write `wer_*` and `scoring_kaldi` in `decode`, and return the line of `best_wer`.

    The filters are those in `local/` under the working directory, as in a Kaldi recipe.

    Args:
        data: The directory of `text` and `utt2spk`.
        lang: The directory of `words.txt`.
        word_ins_penalty: Penalties, with commas between them.
        unit: With `char` or `mixed`, `cer_*`, `best_cer` and `cer_details` are written.
        stats: Write the details of the best setting.
        stage: Above 0, score the hypotheses of an earlier run, and read no lattices.
    """
    counted = ScoringOptions.parse(unit, "kaldi", ignore_case).unit
    settings = _settings(min_lmwt, max_lmwt, word_ins_penalty)
    folder = Path(decode)
    scoring = folder / "scoring_kaldi"
    ref = scoring / "test_filt.txt"
    hyps = {(lmwt, wip): scoring / f"penalty_{wip}" / f"{lmwt}.txt" for lmwt, wip in settings}
    with open_text(Path(data) / "text") as stream:
        ref_text = _filtered(stream.read(), "wer_ref_filter", "wer_output_filter")
    if stage <= 0:
        texts = _decode(folder, read_word_table(Path(lang) / "words.txt"), settings)
        texts = [_filtered(text, "wer_hyp_filter", "wer_output_filter") for text in texts]
        for file, text in zip(hyps.values(), texts, strict=True):
            write_text(file, text)
    elif lacking := [file for file in hyps.values() if not file.is_file()]:
        raise InputError(f"{lacking[0]}: is missing: score this grid with --stage 0 first")
    write_text(ref, ref_text)

    options = ScoringOptions(ignore_case=ignore_case)
    utt2spk = Path(data) / "utt2spk" if stats else None
    if counted is Unit.WORD:
        return _score(folder, "wer", References(ref, options), hyps, utt2spk, ignore_case)
    hyps = {setting: _split_file(file, counted) for setting, file in hyps.items()}
    return _score(
        folder, "cer", References(_split_file(ref, counted), options), hyps, utt2spk, ignore_case
    )


def _settings(lowest: int, highest: int, penalties: str) -> list[Setting]:
    """The grid, in the order that settles ties."""
    spellings = list(dict.fromkeys(penalties.replace(",", " ").split()))
    if not spellings or not all(map(_NUMBER.fullmatch, spellings)):
        raise InputError(f"--word-ins-penalty is {penalties!r}: give numbers, such as 0.0,0.5")
    if not 1 <= lowest <= highest:
        raise InputError(
            f"--min-lmwt is {lowest} and --max-lmwt {highest}: give a rising range from 1 or more"
        )
    if (highest - lowest + 1) * len(spellings) > MOST_SETTINGS:
        raise InputError(f"the grid has over {MOST_SETTINGS} settings: use `rescore tune`")
    return [(lmwt, wip) for wip in spellings for lmwt in range(lowest, highest + 1)]


def _decode(folder: Path, table: WordTable, settings: Sequence[Setting]) -> list[str]:
    """Each setting's hypotheses. A space follows every word, as filters may expect."""
    factors = np.array([(1, 1 / lmwt) for lmwt, _ in settings])
    penalties = np.array([float(wip) for _, wip in settings])
    lines: list[str] = []
    for batch in read_lattices(folder, alignments=False):
        table.check(batch)
        ids, starts = sweep_best_paths(batch, [GRAPH, ACOUSTIC], factors, penalties).words()
        words, bounds = table.spell(ids), starts.tolist()
        lines += [
            " ".join([batch.ids[path // len(settings)], *words[start:end], "\n"])
            for path, (start, end) in enumerate(pairwise(bounds))
        ]
    return ["".join(lines[setting :: len(settings)]) for setting in range(len(settings))]


def _recipe_program(*names: str) -> str | None:
    return next((f"local/{name}" for name in names if os.access(f"local/{name}", os.X_OK)), None)


def _filtered(text: str, *names: str) -> str:
    """`text` after the first of the programs `names` that the recipe has."""
    if (program := _recipe_program(*names)) is None:
        return text
    # Through bash, which also runs a script that has no #! line.
    done = subprocess.run(
        ["bash", "-c", program], input=text.encode(), stdout=subprocess.PIPE, check=False
    )
    if done.returncode:
        raise InputError(f"{program}: failed with status {done.returncode}: mend it")
    try:
        return done.stdout.decode()
    except UnicodeDecodeError:
        raise InputError(f"{program}: wrote bytes that are not UTF-8: mend it") from None


def _split_file(file: Path, unit: Unit) -> Path:
    """Write the file's `.chars.txt`, and return that."""
    if _recipe_program("character_tokenizer"):
        with open_text(file) as stream:
            text = _filtered(stream.read(), "character_tokenizer")
    else:
        whole = read_transcripts(file)
        split = replace(whole, words=[" ".join(split_word(word, unit)) for word in whole.words])
        text = "".join(
            " ".join([key, *split.words_of(row)]) + "\n" for row, key in enumerate(split.ids)
        )
    target = file.with_suffix(".chars.txt")
    write_text(target, text)
    return target


def _score(
    folder: Path,
    metric: str,
    references: References,
    hyps: Mapping[Setting, Path],
    utt2spk: Path | None,
    ignore_case: bool | None,
) -> str:
    """Write a file for each setting, the best one's line and, given `utt2spk`, its details."""
    references.require_words()
    flags = {None: [], True: ["--ignore-case"], False: ["--match-case"]}[ignore_case]
    files: dict[Path, str] = {}
    summaries: dict[Setting, tuple[float, str]] = {}
    for (lmwt, wip), hyp in hyps.items():
        score = references.score(read_transcripts(hyp), check=not files)
        file = folder / f"{metric}_{lmwt}_{wip}"
        command = shlex.join(["rescore", "score", references.source, str(hyp), *flags])
        files[file] = f"{command}\n{format_score(score)}\n"
        rate = float(format_rate(score.error_rate))
        summaries[lmwt, wip] = rate, f"{format_errors(score)} {file}"
    # Kaldi compares the rates as printed.
    lmwt, wip = best = min(summaries, key=lambda setting: summaries[setting][0])
    files[folder / "scoring_kaldi" / f"best_{metric}"] = summaries[best][1] + "\n"

    details = folder / "scoring_kaldi" / f"{metric}_details"
    if utt2spk is None:
        for name in ("lmwt", "wip", "per_utt", "per_spk", "ops", f"{metric}_bootci"):
            (details / name).unlink(missing_ok=True)
    else:
        speakers = _speakers(utt2spk, references.ids)
        texts = format_details(references, read_transcripts(hyps[best]), speakers)
        texts[f"{metric}_bootci"] = texts.pop("bootci")
        texts |= {"lmwt": f"{lmwt}\n", "wip": f"{wip}\n"}
        files |= {details / name: text for name, text in texts.items()}
    for file, text in files.items():
        write_text(file, text)
    return summaries[best][1]


def _speakers(utt2spk: Path, ids: list[str]) -> dict[str, str]:
    if not utt2spk.exists():
        log.warning("%s: is missing, so per_spk has each utterance as a speaker", utt2spk)
        return {key: key for key in ids}
    read_speakers(utt2spk, ids)  # Stops unless each has exactly one.
    table = read_transcripts(utt2spk)
    rows = find_ids(ids, table.ids).tolist()
    return {key: table.words_of(row)[0] for key, row in zip(ids, rows, strict=True)}
