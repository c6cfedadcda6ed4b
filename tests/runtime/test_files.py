import bz2
import gzip
import lzma
import os
import random
import stat

import pytest

from rflm.runtime.errors import InputError
from rflm.runtime.files import open_bytes, open_text, refuse_overwriting, write_bytes, write_text

COMPRESSORS = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
CONTENT = random.Random(0).randbytes(600).hex().encode()


def read(path):
    with open_bytes(path) as stream:
        return stream.read()


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_the_suffix_chooses_the_compression_of_output(tmp_path, suffix):
    path = tmp_path / "new" / f"out{suffix}"
    write_text(path, "naïve\n")
    assert COMPRESSORS[suffix].decompress(path.read_bytes()) == "naïve\n".encode()
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_input_needs_no_suffix(tmp_path, suffix):
    (tmp_path / "text").write_bytes(COMPRESSORS[suffix].compress(CONTENT))
    assert read(tmp_path / "text") == CONTENT


def test_concatenated_gzip_files_are_read_to_the_end(tmp_path):
    (tmp_path / "both.gz").write_bytes(gzip.compress(b"one\n") + gzip.compress(b"two\n"))
    assert read(tmp_path / "both.gz") == b"one\ntwo\n"


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_file_cut_anywhere_is_an_error(tmp_path, suffix):
    whole = COMPRESSORS[suffix].compress(CONTENT)
    path = tmp_path / f"cut{suffix}"
    for length in range(1, len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=f"cut{suffix}: .*truncated or corrupt"):
            read(path)


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_changed_byte_is_an_error(tmp_path, suffix):
    damaged = bytearray(COMPRESSORS[suffix].compress(CONTENT))
    damaged[len(damaged) // 2] ^= 0xFF
    (tmp_path / f"bad{suffix}").write_bytes(damaged)
    with pytest.raises(InputError, match="truncated or corrupt"):
        read(tmp_path / f"bad{suffix}")


def test_a_missing_file_is_not_called_corrupt(tmp_path):
    with pytest.raises(FileNotFoundError):
        read(tmp_path / "absent.gz")


def test_text_loses_its_byte_order_mark_and_carriage_returns(tmp_path):
    (tmp_path / "text").write_bytes("\ufeffone\r\ntwö\rthree\n".encode())
    with open_text(tmp_path / "text") as stream:
        assert stream.read() == "one\ntwö\nthree\n"


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding_is_named_as_the_cause(tmp_path, encoding):
    (tmp_path / "text").write_text("café\n", encoding)
    with pytest.raises(InputError, match="text: not UTF-8"), open_text(tmp_path / "text") as stream:
        stream.read()


def test_a_failure_while_writing_leaves_only_the_old_file(tmp_path):
    path = tmp_path / "out"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), write_bytes(path) as stream:
        stream.write(CONTENT)
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_replacing_keeps_permissions_and_links(tmp_path):
    private, link = tmp_path / "private", tmp_path / "link"
    private.write_text("old")
    private.chmod(0o600)
    link.symlink_to(private)
    write_text(link, "new")
    assert link.is_symlink()
    assert private.read_text() == "new"
    assert stat.S_IMODE(private.stat().st_mode) == 0o600


def test_a_named_pipe_is_written_to_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_text(pipe, "through")
        assert reader.read() == b"through"
    assert pipe.is_fifo()


def test_a_directory_is_not_replaced_by_a_file(tmp_path):
    with pytest.raises(InputError, match="is a directory"):
        write_text(tmp_path, "text")


@pytest.mark.parametrize("output", ["decode/lat", "decode", "link", "decode/../decode/lat"])
def test_input_is_protected_under_any_name(tmp_path, output):
    source = tmp_path / "decode" / "lat"
    write_text(source, "lattices")
    (tmp_path / "link").symlink_to(source)
    refuse_overwriting(tmp_path / "decode" / "lat.rescored", [None, "-", source])
    with pytest.raises(InputError, match="would overwrite the input"):
        refuse_overwriting(tmp_path / output, [None, "-", source])
