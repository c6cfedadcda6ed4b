"""A miniature of the data folder, made from the demo's text and lattices."""

import csv
import gzip
import shutil

import pytest

from tests.conftest import ROOT

DEMO_DATA = ROOT / "recipes" / "demo" / "data"
UTTERANCES = 20


@pytest.fixture(scope="session")
def demo_text(shell, tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    shell(f"python '{ROOT}/recipes/demo/prepare_text.py' .", cwd=folder)
    return folder


@pytest.fixture(scope="session")
def miniature(shell, demo_text, tmp_path_factory):
    """Its name holds a space, as users' folders do. Chapters stand for books."""
    folder = tmp_path_factory.mktemp("small data")
    for name, part, chapters in [
        ("books/train", "train", slice(None, None, 20)),
        ("books/heldout", "heldout", slice(12)),
        ("ptb/train", "train", slice(40)),
        ("ptb/valid", "heldout", slice(4)),
        ("ptb/test", "dev", slice(2)),
    ]:
        documents = (demo_text / f"{part}.txt").read_text().strip().split("\n\n")[chapters]
        path = folder / f"{name}.txt.gz"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(("\n\n".join(documents) + "\n").encode()))
    shutil.copytree(DEMO_DATA / "lang", folder / "librispeech" / "lang")
    for part in ("dev", "test"):
        archive = shell(f"rescore convert '{DEMO_DATA / part}' ark,t:- --to kaldi-text").stdout
        lattices = archive.split("\n\n")[:UTTERANCES]
        references = (DEMO_DATA / part / "text").read_text().splitlines(keepends=True)
        decode = folder / "librispeech" / part
        decode.mkdir()
        (decode / "text").write_text("".join(references[:UTTERANCES]))
        (decode / "num_jobs").write_text("2\n")
        shutil.copy(DEMO_DATA / part / "utt2spk", decode)
        for job in (0, 1):
            share = "".join(f"{lattice}\n\n" for lattice in lattices[job::2])
            (decode / f"lat.{job + 1}.gz").write_bytes(gzip.compress(share.encode()))
    return folder


@pytest.fixture
def recipe(shell, tmp_path):
    """Run a recipe from a directory outside the repository, and return its results."""

    def run(name, options):
        shell(f"'{ROOT}/recipes/{name}/run.sh' --exp 'my exp' {options}", cwd=tmp_path)
        with (tmp_path / "my exp" / "results.tsv").open() as table:
            header, *rows = csv.reader(table, delimiter="\t")
        assert header == ["system", "set", "metric", "value"]
        results = {tuple(key): float(value) for *key, value in rows}
        assert len(results) == len(rows)
        return results

    return run
