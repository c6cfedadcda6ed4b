# shellcheck shell=bash
# What every recipe shares. A recipe sets the defaults of its own options, sources this file and
# calls `parse_options "$@"`. The comment at the top of the recipe is its --help.
set -euo pipefail
shopt -s inherit_errexit
export LC_NUMERIC=C

recipe_dir=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# An active environment comes first, then the one that `make setup` creates, then the peers.
command -v rflm >/dev/null || PATH=$root/.venv/bin:$PATH
PATH=$PATH:${RFLM_PEERS:-$root/.peers}/bin

data=${default_data:-}
exp=exp/$(basename "$recipe_dir")
stage=1
stop_stage=100

log() {
  echo "$(date +%T) $(basename "$recipe_dir"): $*" >&2
}

die() {
  echo "$0: error: $*" >&2
  exit 1
}

usage() {
  sed -n '1d; /^#/!q; s/^# \?//p' "$0"
}

# As in Kaldi, `--some-name value` sets some_name. The options are those that the usage lists.
parse_options() {
  local name
  while (($#)); do
    if [[ $1 == -h || $1 == --help ]]; then
      usage
      exit
    fi
    usage | awk '$1 ~ /^--/ { print $1 }' | grep -xF -e "$1" >/dev/null ||
      die "unknown option $1: write options as --name value; --help lists them"
    (($# >= 2)) || die "$1 needs a value"
    name=${1#--}
    printf -v "${name//-/_}" %s "$2"
    shift 2
  done
  [[ $stage =~ ^[0-9]+$ && $stop_stage =~ ^[0-9]+$ ]] || die "--stage and --stop-stage take numbers"
  [[ -n $exp ]] || die "--exp is empty: name a directory"
  require_programs "run make setup" rflm rescore
  # Python scripts import our packages, so they need the interpreter that has them.
  PATH=$(dirname "$(realpath "$(command -v rflm)")"):$PATH
}

# require_programs REMEDY PROGRAM...
require_programs() {
  local program
  for program in "${@:2}"; do
    command -v "$program" >/dev/null || die "$program is not installed: $1"
  done
}

# require_data FILE...: each is under --data. The usage says where to obtain them.
require_data() {
  local file
  if [[ -z $data ]]; then
    usage >&2
    die "no --data: obtain the files listed above, and name their directory"
  fi
  for file; do
    [[ -e $data/$file ]] || die "$data/$file is missing: --help says what --data must hold"
  done
}

# require_stage NUMBER FILE...: an earlier stage made each of these.
require_stage() {
  local file
  for file in "${@:2}"; do
    [[ -e $file ]] || die "$file is missing: run stage $1 first"
  done
}

# `if begin_stage NUMBER TITLE`: true if that stage is to run, whose old results are then dropped.
begin_stage() {
  ((10#$stage <= $1 && $1 <= 10#$stop_stage)) || return 1
  log "stage $1: $2"
  printf -v stage_results '%s/results/%02d.tsv' "$exp" "$1"
  mkdir -p "$exp/results" || exit
  : >"$stage_results"
  gather_results
}

gather_results() {
  printf 'system\tset\tmetric\tvalue\n' | cat - "$exp"/results/*.tsv >"$exp/results.tsv.part"
  mv "$exp/results.tsv.part" "$exp/results.tsv"
}

# Add the rows on stdin to results.tsv.
record_rows() {
  cat >>"$stage_results"
  gather_results
}

# record SYSTEM SET METRIC VALUE
record() {
  # A failure inside "$(...)" among the arguments does not stop the script by itself.
  [[ -n $4 ]] || die "no value for $3 of $1 on $2: see the messages above"
  printf '%s\t%s\t%s\t%s\n' "$@" | record_rows
}

# json_value KEY: one number from the JSON on stdin. Dots separate nested keys.
json_value() {
  python -c '
import json, sys
value = json.load(sys.stdin)
for key in sys.argv[1].split("."):
    value = value[key]
print(f"{value:.6g}" if isinstance(value, float) else value)' "$1"
}

# record_perplexity SYSTEM SET MODEL TEXT OPTION...
record_perplexity() {
  record "$1" "$2" perplexity "$(rflm ppl "${@:3}" --json | json_value perplexity)"
}

# measure SYSTEM SET RUNS COMMAND...: record the time and memory that it takes.
measure() {
  python "$root/local/measure.py" "$@" | record_rows
}

# record_size SYSTEM SET PATH: of a file, or of the files in a directory.
record_size() {
  record "$1" "$2" size_mb "$(find -L "$3" -type f -exec wc -c {} \; |
    awk '{ bytes += $1 } END { if (NR) printf "%.3f", bytes / 1e6 }')"
}

# train SYSTEM TEXT OPTION...: make the model EXP/models/SYSTEM, and record its cost and size.
train() {
  measure "$1" train 1 rflm train "$2" "$exp/models/$1" "${@:3}"
  record_size "$1" train "$exp/models/$1"
}

# split_heldout: the first six books of books/heldout go to EXP/fit.txt, the rest to EXP/eval.txt.
split_heldout() {
  gzip -dc "$data/books/heldout.txt.gz" | (
    cd "$exp"
    awk -v RS= -v ORS='\n\n' '{ print > (NR <= 6 ? "fit.txt" : "eval.txt") } END { exit NR < 7 }'
  ) || die "$data/books/heldout.txt.gz needs more than six books, with a blank line between them"
}

# Print results.tsv in aligned columns.
show_results() {
  [[ -e $exp/results.tsv ]] || die "no stage lies between --stage and --stop-stage"
  awk -F '\t' '
    NR == FNR { for (i = 1; i < NF; i++) if (length($i) > width[i]) width[i] = length($i); next }
    { for (i = 1; i < NF; i++) printf "%-" width[i] + 2 "s", $i; print $NF }
  ' "$exp/results.tsv" "$exp/results.tsv"
}
