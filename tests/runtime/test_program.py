"""How a program built on `run_program` ends, seen from outside its process."""

import gzip
import signal
import subprocess
import sys

import pytest

PROGRAM = """
import sys
from rflm.runtime.files import open_bytes, write_bytes
from rflm.runtime.program import new_program, run_program

program = new_program("A program to test.")

@program.command()
def show(source: str):
    with open_bytes(source) as stream, write_bytes("-") as out:
        while block := stream.read(1000):
            out.write(block)

@program.command()
def write(target: str):
    with write_bytes(target) as stream:
        stream.write(b"new" * 100000)
        print("writing", flush=True)
        sys.stdin.read()

@program.command()
def exhaust():
    raise MemoryError

run_program(program, "probe")
"""


def start(*arguments, cwd):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", PROGRAM, *arguments], cwd=cwd, **pipes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "cut.gz"], "cut.gz: the compressed data is truncated"),
        (["show", "absent"], "absent: No such file"),
        (["show", "."], ".: Is a directory"),
        (["write", "."], ".: is a directory"),
        (["exhaust"], "out of memory"),
    ],
)
def test_an_error_is_one_line_and_a_failure(tmp_path, arguments, message):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(b"text")[:-3])
    process = start(*arguments, cwd=tmp_path)
    [line] = process.communicate()[1].decode().splitlines()
    assert line.startswith(f"probe: error: {message}")
    assert process.returncode == 1


def test_compressed_standard_input_is_read(tmp_path):
    assert start("show", "-", cwd=tmp_path).communicate(gzip.compress(b"text")) == (b"text", b"")


def test_a_reader_that_stops_early_draws_no_complaint(tmp_path):
    (tmp_path / "long").write_bytes(b"line\n" * 1_000_000)
    with start("show", "long", cwd=tmp_path) as process:
        assert process.stdout.readline() == b"line\n"
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("kill", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_kill_during_writing_leaves_the_old_file(tmp_path, kill):
    target = tmp_path / "out"
    target.write_bytes(b"old")
    with start("write", "out", cwd=tmp_path) as process:
        assert process.stdout.readline() == b"writing\n"
        process.send_signal(kill)
        assert process.wait(timeout=60) != 0
        assert b"Traceback" not in process.stderr.read()
    assert target.read_bytes() == b"old"
    if kill != signal.SIGKILL:
        assert list(tmp_path.iterdir()) == [target]

    start("write", "out", cwd=tmp_path).communicate()
    assert target.read_bytes() == b"new" * 100000
