#!/usr/bin/env bash
# Time, memory and agreement, beside Kaldi and KenLM (local/install_peers.sh). Use a quiet machine.
#
#   --data DIR        what recipes/librispeech and recipes/ptb need, and librispeech/lang/G.fst
#   --exp DIR         working files, about 4 GB, and results.tsv (exp/benchmarks)
#   --stage N         1 n-gram training, 2 n-gram queries, 3 classic trees, 4 prepare for 5 to 9,
#                     5 exact rescoring, 6 pruned rescoring, 7 tuning, 8 start-up, 9 the forest
#   --stop-stage N
#   --forest MODEL    the default forest of recipes/librispeech; without it, stage 9 trains one
#   --runs N          of each short job, for a median that leaves out compiling (3)
#   --copies N        of the test lattices, in the long rescoring job (10)
#   --added-trees N   over which the cost of a classic tree is averaged (10)
#   --wide OPTIONS    the pruning to compare the default with, for the forest
#                     ('--beam 10 --max-histories 64 --max-arcs 500000')
forest=
runs=3
copies=10
added_trees=10
wide="--beam 10 --max-histories 64 --max-arcs 500000"
# shellcheck source=local/recipe.sh
. "$(dirname "$0")/../../local/recipe.sh"
parse_options "$@"
require_data books/{train,heldout}.txt.gz ptb/{train,valid,test}.txt.gz \
  librispeech/{dev,test}/{lat.1.gz,text} librispeech/lang/{words.txt,G.fst}
require_programs "run local/install_peers.sh" lmplz build_binary query lattice-lmrescore
[[ -z $forest || -e $forest ]] || die "$forest is missing: give --forest a model, or leave it out"
kaldi=$recipe_dir/kaldi.sh
dev=$data/librispeech/dev
test=$data/librispeech/test
lang=$exp/lang
kn4=$exp/models/kn4
apply=(rescore apply --old-lm "$lang/G.fst" --words "$lang/words.txt")
mkdir -p "$exp/models"

# recorded SYSTEM SET METRIC
recorded() {
  awk -F '\t' -v key="$*" '$1 " " $2 " " $3 == key { print $4 }' "$exp/results.tsv"
}

# calculate EXPRESSION
calculate() {
  python -c "print(round($1, 3))"
}

# record_ratios PEER SET: the peer's costs over ours.
record_ratios() {
  local metric
  for metric in wall_seconds cpu_seconds peak_mb; do
    record "$1/ours" "$2" "${metric%_*}_ratio" \
      "$(calculate "$(recorded "$1" "$2" "$metric") / $(recorded ours "$2" "$metric")")"
  done
}

# time_call SYSTEM SET FUNCTION ARGUMENT...
time_call() {
  python "$recipe_dir/time_call.py" "${@:3}" | sed "s/^/$1\t$2\t/" | record_rows
}

# rescore_both SET IN exact|pruned KALDI_RUNS OUR_OPTION...: into EXP/SET/kaldi and EXP/SET/ours.
rescore_both() {
  measure kaldi "$1" "$4" "$kaldi" rescore "$3" "$lang" "$2" "$exp/$1/kaldi"
  measure ours "$1" "$runs" "${apply[@]}" "$2" "$exp/$1/ours" --lm "$kn4" "${@:5}"
  record_ratios kaldi "$1"
  record_size kaldi "$1" "$exp/$1/kaldi"
  record_size ours "$1" "$exp/$1/ours"
}

# record_error_rate wer|oracle_wer SET SYSTEM...: by Kaldi's programs, at weight 10, penalty 0.5.
record_error_rate() {
  local system
  for system in "${@:3}"; do
    record "$system" "$2" "$1" "$("$kaldi" "$1" "$lang" "$exp/$2/$system" "$test/text")"
  done
}

if begin_stage 1 "a 4-gram on the books, from text to a usable model"; then
  # To lmplz a blank line is a sentence.
  gzip -dc "$data/books/train.txt.gz" | grep . >"$exp/books.txt"
  measure kenlm train-4gram 1 "$recipe_dir/kenlm.sh" "$exp/books.txt" "$exp/models/books.kenlm"
  measure ours train-4gram "$runs" rflm train "$exp/books.txt" "$exp/models/books" --kind kn --order 4
  record_ratios kenlm train-4gram
  record_size kenlm train-4gram "$exp/models/books.kenlm"
  record_size ours train-4gram "$exp/models/books"
  rm -r "$exp/books.txt" "$exp"/models/books{,.kenlm}
fi

if begin_stage 2 "the perplexity of a hundred copies of the PTB test text, with one 4-gram"; then
  rflm train "$data/ptb/train.txt.gz" "$exp/models/ptb" --kind kn --order 4
  rflm export-arpa "$exp/models/ptb" "$exp/models/ptb.arpa"
  build_binary "$exp/models/ptb.arpa" "$exp/models/ptb.kenlm"
  for _ in {1..100}; do gzip -dc "$data/ptb/test.txt.gz"; done | grep . >"$exp/queries.txt"
  # shellcheck disable=SC2016
  measure kenlm queries "$runs" sh -c 'query -v summary "$1" <"$2" >"$3"' sh \
    "$exp/models/ptb.kenlm" "$exp/queries.txt" "$exp/queries.kenlm"
  measure ours queries "$runs" rflm ppl "$exp/models/ptb" "$exp/queries.txt"
  record_ratios kenlm queries
  time_call ours queries perplexity "$exp/models/ptb" "$exp/queries.txt"
  record kenlm queries perplexity "$(awk '/^Perplexity including/ { printf "%.6g", $NF }' "$exp/queries.kenlm")"
  record_perplexity ours queries "$exp/models/ptb" "$exp/queries.txt"
  tokens=$(awk '/^Tokens/ { print $NF }' "$exp/queries.kenlm")
  for system in kenlm ours; do
    record "$system" queries million_tokens_per_second \
      "$(calculate "$tokens / 1e6 / $(recorded "$system" queries wall_seconds)")"
  done
fi

if begin_stage 3 "the cost of each added classic tree on PTB"; then
  classic=(rflm train "$data/ptb/train.txt.gz" "$exp/models/classic" --kind classic
    --heldout "$data/ptb/valid.txt.gz")
  "${classic[@]}" --order 3 --trees 1 # Compiles, if need be.
  for order in 3 4; do
    for jobs in 1 2; do
      set=classic$order-jobs$jobs
      measure ours "$set-few" 1 "${classic[@]}" --order "$order" --jobs "$jobs" --trees 2
      measure ours "$set-many" 1 "${classic[@]}" --order "$order" --jobs "$jobs" \
        --trees $((2 + added_trees))
      for metric in wall_seconds cpu_seconds; do
        added="$(recorded ours "$set-many" $metric) - $(recorded ours "$set-few" $metric)"
        record ours "$set" "${metric}_per_tree" "$(calculate "($added) / $added_trees")"
      done
    done
  done
fi

if begin_stage 4 "one 4-gram for both sides, and the lattices repeated"; then
  rflm train "$data/books/train.txt.gz" "$kn4" --kind kn --order 4 \
    --vocab "$data/librispeech/lang/words.txt"
  rflm export-arpa "$kn4" - | "$kaldi" prepare_lang "$data/librispeech/lang" "$lang"
  rm -rf "$exp/input"
  "$kaldi" repeat "$test" "$exp/input/long" "$copies"
  "$kaldi" repeat "$test" "$exp/input/tiny" 1 1
fi

if begin_stage 5 "exact rescoring"; then
  require_stage 4 "$exp/input/tiny"
  rescore_both exact "$test" exact 1 --exact
  record_error_rate wer exact kaldi ours
  record ours exact largest_cost_gap "$("$kaldi" largest_cost_gap "$exp"/exact/{kaldi,ours})"
  "${apply[@]}" "$test" "$exp/exact/bare" --exact
  record ours old-lm-removed largest_graph_cost "$("$kaldi" largest_graph_cost "$exp/exact/bare")"
fi

if begin_stage 6 "pruned rescoring"; then
  require_stage 4 "$exp/input/tiny"
  rescore_both pruned "$test" pruned "$runs"
  record_error_rate wer pruned kaldi ours
  record_error_rate oracle_wer pruned kaldi ours
  rescore_both pruned-long "$exp/input/long" pruned 1
  record ours pruned-long peak_growth \
    "$(calculate "$(recorded ours pruned-long peak_mb) / $(recorded ours pruned peak_mb)")"
fi

if begin_stage 7 "tuning the weights on the first-pass dev lattices"; then
  require_stage 4 "$exp/input/tiny"
  measure kaldi tune 1 "$kaldi" grid "$lang" "$dev" "$dev/text" "$exp/grid.txt"
  measure ours tune "$runs" rescore tune "$dev" --ref "$dev/text" --words "$lang/words.txt" \
    --out "$exp/weights.json"
  record_ratios kaldi tune
  record kaldi tune wer "$(sort -n "$exp/grid.txt" | sed -n 1p)"
  record ours tune wer "$(rescore decode "$dev" --words "$lang/words.txt" --weights "$exp/weights.json" |
    rescore score "$dev/text" - --json | json_value error_rate | xargs printf %.3f)"
fi

if begin_stage 8 "start-up: help, and one lattice"; then
  require_stage 4 "$exp/input/tiny"
  measure ours rflm-help "$runs" rflm --help
  measure ours rescore-help "$runs" rescore --help
  rescore_both one-lattice "$exp/input/tiny" pruned "$runs"
fi

if begin_stage 9 "the default forest"; then
  require_stage 4 "$exp/input/tiny"
  if [[ -z $forest ]]; then
    split_heldout
    train forest "$data/books/train.txt.gz" --vocab "$lang/words.txt" --heldout "$exp/fit.txt"
    forest=$exp/models/forest
  fi
  record_size forest model "$forest"
  "${apply[@]}" "$exp/input/tiny" "$exp/one-lattice/forest" --lm "$forest" # Compiles, if need be.
  time_call forest model load_model "$forest"
  measure forest rescoring 1 "${apply[@]}" "$test" "$exp/rescoring/forest" --lm "$forest"
  read -ra wide_options <<<"$wide"
  measure forest-wide rescoring 1 "${apply[@]}" "$test" "$exp/rescoring/forest-wide" \
    --lm "$forest" "${wide_options[@]}"
  record_error_rate wer rescoring forest forest-wide
  kaldi_seconds=$(recorded kaldi exact cpu_seconds)
  if [[ -n $kaldi_seconds ]]; then
    record kaldi-exact/forest rescoring cpu_ratio \
      "$(calculate "$kaldi_seconds / $(recorded forest rescoring cpu_seconds)")"
  fi
fi

show_results
