import pytest

from tests.rescore.lattices import TABLE_TEXT, as_text


@pytest.fixture
def stored(tmp_path):
    """`stored(lattices)` writes an archive, with its word table beside it."""

    def store(lattices):
        (tmp_path / "words.txt").write_text(TABLE_TEXT)
        (tmp_path / "lats.txt").write_text(as_text(lattices))
        return tmp_path / "lats.txt"

    return store


@pytest.fixture
def odd(stored):
    """An empty lattice on either side of one that says A B and can loop."""
    loop = [(0, 1, 1, 1, 0, (1,)), (1, 0, 3, 1, 0, (1,)), (1, 2, 2, 1, 0, (1,))]
    return stored({"empty": [], "loop": [*loop, (2, None, 0, 0, 0, ())], "last": []})


@pytest.fixture
def real(data):
    """An archive of real lattices, and its word table."""
    return data / "librispeech/test/lat.1.gz", data / "librispeech/lang/words.txt"
