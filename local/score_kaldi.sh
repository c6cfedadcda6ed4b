#!/usr/bin/env bash
# Word error rates on a grid of weights, in place of steps/score_kaldi.sh.
# Usage: local/score_kaldi.sh [options] DATA LANG_OR_GRAPH DECODE
# Copy or link this file into a Kaldi recipe's local/. --help lists the options.

# shellcheck source=/dev/null
[[ -f path.sh ]] && . ./path.sh
# A link into a checkout also finds the environment that `make setup` created there.
PATH=$PATH:$(dirname "$(realpath "$0")")/../.venv/bin
if ! command -v rescore >/dev/null; then
  echo "$0: error: rescore is not on the path: install rflm-rescore, or add it in path.sh" >&2
  exit 1
fi
exec rescore drop-in score "$@"
