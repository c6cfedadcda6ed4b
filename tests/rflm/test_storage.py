import gzip
import signal
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import rflm
from rflm import storage
from tests.rflm.ngram.reference import estimate


class Odd:
    kind = "odd"

    def __init__(self):
        self.settings = {"seed": 7, "name": "é"}

    def arrays(self):
        inner = {"columns": np.arange(12.0).reshape(3, 4).T, "flags": np.array([True])}
        return {**storage.nest("inner", inner), "empty": np.empty((0, 3), np.int16)}


@pytest.fixture
def path(tmp_path):
    rflm.save_model(estimate(["a b c", "b a"], 3), tmp_path / "model")
    return tmp_path / "model"


def test_arrays_of_any_shape_come_back(path):
    rflm.save_model(Odd(), path)
    kind, settings, arrays = storage.open_stored(path)
    assert (kind, settings) == ("odd", Odd().settings)
    assert list(storage.unnest("inner", arrays)) == ["columns", "flags"]
    for name, array in Odd().arrays().items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)
    with pytest.raises(rflm.InputError, match="kind 'odd': upgrade"):
        rflm.load_model(path)


def test_a_loaded_model_equals_the_fresh_one_and_shares_its_kernels(path):
    fresh, loaded = estimate(["a b c", "b a"], 3), rflm.load_model(path)
    assert numba.typeof(loaded.trie) == numba.typeof(fresh.trie)
    assert rflm.info(loaded) == rflm.info(fresh)
    assert rflm.perplexity(loaded, ["a b a"]) == rflm.perplexity(fresh, ["a b a"])
    assert loaded.baseline is None


def test_an_open_model_outlives_its_replacement(path):
    model = rflm.load_model(path)
    before = rflm.perplexity(model, ["a b"])
    rflm.save_model(estimate(["c"], 1), path)
    assert rflm.perplexity(model, ["a b"]) == before != rflm.perplexity(path, ["a b"])


def test_every_truncation_is_an_error(path):
    whole = path.read_bytes()
    for size in range(len(storage.MAGIC), len(whole), 7):
        path.write_bytes(whole[:size])
        with pytest.raises(rflm.InputError, match="truncated"):
            rflm.load_model(path)


@pytest.mark.parametrize("landmark", [b'"order"', b"<unk>"])
def test_a_changed_byte_is_an_error(path, landmark):
    path.write_bytes(path.read_bytes().replace(landmark, landmark.upper()))
    with pytest.raises(rflm.InputError, match="corrupt"):
        rflm.load_model(path)


def test_a_large_model_is_read_through_only_by_info(path, monkeypatch):
    monkeypatch.setattr(storage, "_ALWAYS_VERIFIED_BYTES", 0)
    path.write_bytes(path.read_bytes().replace(b"unseen", b"UNSEEN"))
    assert "UNSEEN" in rflm.load_model(path).vocabulary
    with pytest.raises(rflm.InputError, match="corrupt"):
        rflm.info(path)


def test_a_newer_format_is_refused(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        rflm.save_model(Odd(), path)
    with pytest.raises(rflm.InputError, match=r"format version.*upgrade"):
        rflm.load_model(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a model"),
        (b"the cat sat\n", "not a model"),
        (b"mmap lm http", "binary KenLM"),
        (b"\xd6\xfd\xb2\x7e\x06\0\0\0vector", "an FST"),
        (gzip.compress(storage.MAGIC), "decompress"),
    ],
)
def test_foreign_files_are_named(path, content, message):
    path.write_bytes(content)
    with pytest.raises(rflm.InputError, match=message):
        rflm.load_model(path)


KILLED_WRITER = """
import resource, signal, sys, numpy, types
from rflm.storage import save_model
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
arrays = {"large": numpy.zeros(1 << 20)}
save_model(types.SimpleNamespace(kind="kn", settings={}, arrays=lambda: arrays), sys.argv[1])
"""


def test_a_kill_during_writing_leaves_the_old_model(path):
    """The limit on a file's size ends the process at once, an eighth of the way through."""
    before = path.read_bytes()
    writer = subprocess.run([sys.executable, "-c", KILLED_WRITER, path], check=False)
    assert writer.returncode == -signal.SIGXFSZ
    assert path.read_bytes() == before


def test_a_model_in_the_first_format_still_opens(path):
    """`version1.kn` is never written again: users have such files."""
    old, sentences = Path(__file__).with_name("version1.kn"), ["a b c a", "b zebra"]
    expected = rflm.score(path, sentences).per_token
    assert rflm.score(old, sentences).per_token == pytest.approx(expected)
