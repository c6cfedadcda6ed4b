"""Running `rescore` as the jobs of a Kaldi recipe: through its `$cmd`, or directly."""

import re
import shlex
import shutil
import subprocess
import sysconfig
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rflm.runtime.errors import InputError
from rflm.runtime.threads import thread_count

_ERROR = re.compile(r"^(?:rescore: error|Error): (.*)", re.MULTILINE)
_WARNING = re.compile(r"^rescore: (?!wrote |compiling )(.*)", re.MULTILINE)


def split_options(text: str, option: str) -> list[str]:
    """The words of an option whose value is a command line."""
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(f"{option} {text!r}: {error}: mend its quotes") from None


def find_launcher(cmd: str | None) -> list[str]:
    """The words of `$cmd`, by default `run.pl`; none if that is wanted and not on the path."""
    words = split_options(cmd or "", "--cmd") or ["run.pl"]
    if shutil.which(words[0]):
        return words
    if words[0] == "run.pl":
        return []
    raise InputError(f"--cmd: {words[0]} is not on the path: check path.sh, or leave --cmd out")


def run_jobs(
    launcher: list[str], log: Path, arguments: Sequence[str], jobs: range | None = None
) -> list[str]:
    """Run `rescore` once, or for each of `jobs` with its number in place of `JOB`.

    Returns their warnings, which would otherwise stay in the logs.
    """
    # By its whole path, since a job on another machine need not have our environment active.
    command = [shutil.which("rescore", path=sysconfig.get_path("scripts")) or "rescore", *arguments]
    numbers = [str(job) for job in jobs] if jobs else ["JOB"]
    logs = [Path(str(log).replace("JOB", number)) for number in numbers]
    log.parent.mkdir(parents=True, exist_ok=True)
    for file in logs:
        file.unlink(missing_ok=True)
    if launcher:
        array = [f"JOB={jobs[0]}:{jobs[-1]}"] if jobs else []
        line = [*launcher, *array, str(log), *map(_quote, command)]
        failed = subprocess.run(line, check=False).returncode != 0
    else:
        commands = [[word.replace("JOB", number) for word in command] for number in numbers]
        with ThreadPoolExecutor(thread_count(None)) as pool:
            failed = any(pool.map(_run_directly, commands, logs))
    if failed:
        for file in filter(Path.exists, logs):
            if cause := _ERROR.search(file.read_text(errors="replace")):
                raise InputError(f"{cause[1]} (in {file})")
        raise InputError(f"a job failed: see {log}")
    texts = (file.read_text(errors="replace") for file in filter(Path.exists, logs))
    return [line for text in texts for line in _WARNING.findall(text)]


def _run_directly(command: list[str], log: Path) -> int:
    with log.open("w") as stream:
        print("#", shlex.join(command), file=stream, flush=True)
        status = subprocess.run(command, stdout=stream, stderr=stream, check=False).returncode
        print(f"# Ended (code {status})", file=stream)
    return status


def _quote(word: str) -> str:
    """Kaldi's launchers join their arguments into a line for bash, quoting those with spaces."""
    if not re.search(r"\s", word, re.ASCII):
        return shlex.quote(word)
    if '"' in word:
        return word.replace("'", "'\\''")
    return re.sub(r"([\\$`])", r"\\\1", word)
