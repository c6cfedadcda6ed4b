#!/usr/bin/env bash
# The whole job, small: train on the World English Bible, and rescore lattices of synthetic speech.
#
#   --data DIR       lang, dev and test, as make_lattices.sh writes them (recipes/demo/data)
#   --exp DIR        the text, the model, the report and results.tsv (exp/demo)
#   --stage N        1 text, 2 training, 3 rescoring
#   --stop-stage N
default_data=$(dirname "$0")/data
# shellcheck source=local/recipe.sh
. "$(dirname "$0")/../../local/recipe.sh"
parse_options "$@"
require_data lang/{words.txt,G.arpa.gz} {dev,test}/{lat.1.gz,text}

if begin_stage 1 "prepare the text"; then
  python "$recipe_dir/prepare_text.py" "$exp/text"
fi

if begin_stage 2 "train a forest"; then
  require_stage 1 "$exp/text/train.txt"
  rflm train "$exp/text/train.txt" "$exp/forest"
  record_perplexity forest heldout "$exp/forest" "$exp/text/heldout.txt"
fi

if begin_stage 3 "rescore, tune on dev, and compare on test"; then
  require_stage 2 "$exp/forest"
  rescore run --dev "$data/dev" --dev-ref "$data/dev/text" \
    --test "$data/test" --test-ref "$data/test/text" \
    --words "$data/lang/words.txt" --old-lm "$data/lang/G.arpa.gz" \
    --lm "forest=$exp/forest" --out "$exp/rescoring"
  sed 1d "$exp/rescoring/results.tsv" | record_rows
fi
