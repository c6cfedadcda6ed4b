#!/usr/bin/env bash
# Perplexity on the Penn Treebank: Kneser-Ney, the papers' forests and the default forest.
#
#   --data DIR          holds ptb/train.txt.gz, ptb/valid.txt.gz and ptb/test.txt.gz
#   --exp DIR           models and results.tsv (exp/ptb)
#   --stage N           1 Kneser-Ney, 2 one tree, 3 classic forests, 4 the default forest
#   --stop-stage N
#   --classic-trees N   (100)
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

# evaluate SYSTEM TEXT OPTION...: train, and record the test perplexity.
evaluate() {
  train "$@"
  record_perplexity "$1" test "$exp/models/$1" "$data/ptb/test.txt.gz"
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
fi

show_results
