"""The manual's examples run, a page at a time and in order, and its links lead somewhere."""

import re
import shutil

import pytest

from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DEMO = ROOT / "recipes" / "demo" / "data"
BLOCK = re.compile(r"^```(bash|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def folder(tmp_path):
    """What the pages suppose that a reader has: three texts, and a Kaldi experiment."""
    (tmp_path / "recipes").symlink_to(ROOT / "recipes")
    shutil.copytree(DEMO / "lang", tmp_path / "data" / "lang")
    # Compiling needs Kaldi, and --old-lm goes by a file's content.
    shutil.copy(DEMO / "lang" / "G.arpa.gz", tmp_path / "data" / "lang" / "G.fst")
    for part in ("dev", "test"):
        shutil.copytree(DEMO / part, tmp_path / "exp" / "chain" / f"decode_{part}")
        shutil.copytree(DEMO / part, tmp_path / "data" / part)
    lines = [
        line.split(" ", 1)[1]
        for part in ("dev", "test")
        for line in (DEMO / part / "text").read_text().splitlines(keepends=True)
    ]
    for name, own in (("dev", lines[:70]), ("test", lines[70:100]), ("train", lines[100:])):
        (tmp_path / f"{name}.txt").write_text("".join(own))
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, folder, shell):
    blocks = BLOCK.findall(page.read_text())
    assert blocks
    for language, code in blocks:
        if language == "python":
            (folder / "example.py").write_text(code)
        shell("python example.py" if language == "python" else code, folder)


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted(ROOT.glob("recipes/*/*.md"))], ids=lambda page: page.parent.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
