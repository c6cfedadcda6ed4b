from types import SimpleNamespace

import pytest

import rflm
from tests.rflm.language import write_text


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """Texts of the toy language: 11,000 tokens to train on, and 3,000 each to fit and to test."""
    folder = tmp_path_factory.mktemp("toy")
    return SimpleNamespace(
        folder=folder,
        train=write_text(folder / "train.txt", 50, 1),
        heldout=write_text(folder / "heldout.txt", 14, 2),
        test=write_text(folder / "test.txt", 14, 3),
    )


@pytest.fixture(scope="session")
def toy_forest(toy):
    """The default forest of `toy`, opened from `toy.folder / "forest"`."""
    rflm.train(toy.train, toy.folder / "forest", heldout=toy.heldout, trees=10)
    return rflm.load_model(toy.folder / "forest")
