import shutil

import pytest

from tests.conftest import ROOT

DEMO = ROOT / "recipes" / "demo" / "data"

# Like Kaldi's launchers, it joins its arguments into one line for bash.
LAUNCHER = r"""#!/usr/bin/env bash
echo "$@" >> launched
first=1 last=1
[[ $1 =~ ^JOB=([0-9]+):([0-9]+)$ ]] && first=${BASH_REMATCH[1]} last=${BASH_REMATCH[2]} && shift
log=$1 line=
for word in "${@:2}"; do
  if [[ $word == *" "* ]]; then line+="\"$word\" "; else line+="$word "; fi
done
for job in $(seq "$first" "$last"); do
  bash -c "${line//JOB/$job}" > "${log//JOB/$job}" 2>&1 || exit 1
done
"""


@pytest.fixture
def recipe(tmp_path):
    """A Kaldi recipe with copies of the scripts, and a launcher that path.sh finds."""
    for name, own in (("lang", "lang"), ("data", "dev"), ("decode", "dev")):
        shutil.copytree(DEMO / own, tmp_path / name)
    # Compiling needs Kaldi, and --old-lm goes by a file's content.
    shutil.copy(DEMO / "lang" / "G.arpa.gz", tmp_path / "lang" / "G.fst")
    for name in ("local", "utils"):
        (tmp_path / name).mkdir()
    for name in ("score_kaldi.sh", "score_kaldi_cer.sh", "lmrescore_rflm.sh"):
        shutil.copy(ROOT / "local" / name, tmp_path / "local")
    (tmp_path / "local" / "score.sh").symlink_to(ROOT / "local" / "score_kaldi.sh")
    (tmp_path / "utils" / "queue.pl").write_text(LAUNCHER)
    (tmp_path / "utils" / "queue.pl").chmod(0o755)
    (tmp_path / "path.sh").write_text("export PATH=$PWD/utils:$PATH LC_ALL=C\n")
    return tmp_path
