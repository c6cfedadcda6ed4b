#!/usr/bin/env bash
# Perplexity on the Penn Treebank: Kneser-Ney, the papers' forests and the default forest, with
# analyses of both kinds of forest.
#
#   --data DIR          holds ptb/train.txt.gz, ptb/valid.txt.gz and ptb/test.txt.gz
#   --exp DIR           models, plots and results.tsv (exp/ptb)
#   --stage N           1 Kneser-Ney, 2 one tree, 3 classic forests, 4 the default forest,
#                       5 less effort and ARPA, 6 the classic trees, 7 order and training size,
#                       8 ablation, 9 plots (needs matplotlib: the plots extra)
#   --stop-stage N
#   --classic-trees N   (100); stage 7 uses at most 10
#
# The text is Mikolov's preprocessing of the Wall Street Journal part of the treebank (LDC99T42):
# ptb.train.txt, ptb.valid.txt and ptb.test.txt in the data folder of simple-examples.tgz, which
# comes with his RNNLM toolkit. Drop "ptb." from each name and compress it with gzip.
classic_trees=100
# shellcheck source=local/recipe.sh
. "$(dirname "$0")/../../local/recipe.sh"
parse_options "$@"
require_data ptb/{train,valid,test}.txt.gz
train=$data/ptb/train.txt.gz
valid=$data/ptb/valid.txt.gz
test=$data/ptb/test.txt.gz
models=$exp/models
[[ $classic_trees =~ ^[1-9][0-9]*$ ]] || die "--classic-trees takes a number from 1"
few_trees=$((classic_trees < 10 ? classic_trees : 10))
if ((10#$stage <= 9 && 9 <= 10#$stop_stage)) && ! python -c 'import matplotlib' 2>/dev/null; then
  die "stage 9 needs matplotlib: install rflm-rescore[plots], or give --stop-stage 8"
fi

# evaluate SYSTEM TEXT OPTION...: train, and record the test perplexity.
evaluate() {
  train "$@"
  record_perplexity "$1" test "$models/$1" "$test"
}

# curve_point SETTING TEXT OPTION...: Kneser-Ney and a small classic forest. Neither is kept.
curve_point() {
  local shared=("$2" "$models/point" --heldout "$valid" --fold-heldout "${@:3}")
  rflm train "${shared[@]}" --kind kn
  record_perplexity "kn/$1" test "$models/point" "$test"
  rflm train "${shared[@]}" --kind classic --trees "$few_trees"
  record_perplexity "classic/trees=$few_trees/$1" test "$models/point" "$test"
  rm "$models/point"
}

# known_point SETTING ORDER: the same from the models of stage 3.
known_point() {
  record_perplexity "kn/$1" test "$models/kn$2-folded" "$test"
  record "classic/trees=$few_trees/$1" test perplexity \
    "$(python "$recipe_dir/analyse_trees.py" "$models/classic$2-folded" "$test" --first "$few_trees")"
}

# count_tokens TEXT...: the words, and an end for each sentence.
count_tokens() {
  gzip -dc "$@" | awk 'NF { tokens += NF + 1 } END { print tokens }'
}

if begin_stage 1 "Kneser-Ney"; then
  for order in 3 4 5; do
    evaluate "kn$order" "$train" --kind kn --order "$order"
  done
fi

if begin_stage 2 "one tree, not randomised"; then
  evaluate tree3 "$train" --heldout "$valid" --kind classic --order 3 --trees 1 --no-randomise
fi

if begin_stage 3 "classic forests with the held-out text folded in, and baselines that see it too"; then
  cat "$train" "$valid" >"$exp/train+valid.txt.gz"
  for order in 3 4; do
    evaluate "kn$order-folded" "$exp/train+valid.txt.gz" --kind kn --order "$order"
    evaluate "classic$order-folded" "$train" --heldout "$valid" --fold-heldout \
      --kind classic --order "$order" --trees "$classic_trees"
  done
fi

if begin_stage 4 "the default forest"; then
  evaluate forest "$train" --heldout "$valid"
  record forest-cache test perplexity \
    "$(rflm ppl "$models/forest" "$test" --cache --json | json_value perplexity)"
fi

if begin_stage 5 "smaller models: a quarter of the effort, and the forest as ARPA"; then
  require_stage 4 "$models/forest"
  evaluate forest-effort0.25 "$train" --heldout "$valid" --effort 0.25
  measure forest-arpa export 1 rflm export-arpa "$models/forest" "$models/forest.arpa"
  record_size forest-arpa export "$models/forest.arpa"
  record_perplexity forest-arpa test "$models/forest.arpa" "$test"
fi

if begin_stage 6 "classic forests: number of trees, seeds, weights, and who saw an event"; then
  require_stage 3 "$models"/classic{3,4}-folded
  python "$recipe_dir/analyse_trees.py" "$models/classic3-folded" "$test" | record_rows
  python "$recipe_dir/analyse_trees.py" "$models/classic4-folded" "$test" --curve-only | record_rows
fi

if begin_stage 7 "classic forests of $few_trees trees: order and training size"; then
  require_stage 3 "$models"/{kn,classic}{3,4}-folded
  for order in 3 4; do
    known_point "order=$order" "$order"
  done
  for order in 5 6; do
    curve_point "order=$order" "$train" --order "$order"
  done
  # Perplexities are comparable only over one vocabulary.
  gzip -dc "$train" "$valid" |
    awk '{ for (i = 1; i <= NF; i++) if (!seen[$i]++) print $i }' >"$exp/vocabulary.txt"
  lines=$(gzip -dc "$train" | wc -l)
  part=$exp/part.txt.gz
  for divisor in 8 4 2; do
    gzip -dc "$train" | awk -v last=$((lines / divisor)) 'NR <= last' | gzip -1 >"$part"
    curve_point "tokens=$(count_tokens "$part" "$valid")" "$part" \
      --order 3 --vocab "$exp/vocabulary.txt"
  done
  rm "$part"
  known_point "tokens=$(count_tokens "$train" "$valid")" 3
fi

if begin_stage 8 "the default forest without each of its parts"; then
  require_stage 4 "$models/forest"
  python "$recipe_dir/ablate.py" "$models/forest" "$valid" "$test" | record_rows
fi

if begin_stage 9 "plots, in $exp/plots"; then
  python "$recipe_dir/plot.py" "$exp/results.tsv" "$exp/plots"
fi

show_results
