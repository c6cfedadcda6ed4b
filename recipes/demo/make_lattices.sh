#!/usr/bin/env bash
# Make the demo's lattices and first-pass model. The demo itself reads the copy in recipes/demo/data.
# Needs flite (Debian's package) and local/install_peers.sh; installs PocketSphinx under --exp.
#
#   --data DIR           where the result goes (EXP/data)
#   --exp DIR            working files (exp/demo_lattices)
#   --stage N            1 text and first-pass model, 2 speech and decoding, 3 Kaldi lattices
#   --stop-stage N
#   --dev-sentences N    (150)
#   --test-sentences N   (300)
dev_sentences=150
test_sentences=300
# shellcheck source=local/recipe.sh
. "$(dirname "$0")/../../local/recipe.sh"
exp=exp/demo_lattices
parse_options "$@"
require_programs "install Debian's flite" flite
require_programs "run local/install_peers.sh" lmplz arpa2fst lattice-compose
export LC_ALL=C
data=${data:-$exp/data}
lang=$exp/lang
mkdir -p "$lang" "$data"/{lang,dev,test}

if begin_stage 1 "text, lexicon and a pruned bigram model"; then
  python "$recipe_dir/prepare_text.py" "$exp/text"
  python -m venv "$exp/venv"
  "$exp/venv/bin/pip" install --quiet pocketsphinx==5.1.1
  tr -s ' ' '\n' <"$exp/text/train.txt" | sort -u >"$lang/seen.txt"
  # The recogniser knows the training words that its dictionary can pronounce.
  awk 'NR == FNR { seen[$1]; next }
       { word = $1 = toupper($1); sub(/\(.*/, "", word); if (word in seen) print }' \
    "$lang/seen.txt" "$exp"/venv/lib/*/site-packages/pocketsphinx/model/en-us/cmudict-en-us.dict \
    >"$lang/lexicon.txt"
  sed 's/[( ].*//' "$lang/lexicon.txt" | sort -u >"$lang/vocabulary.txt"
  { printf '%s\n' '<eps>' '<unk>' && cat "$lang/vocabulary.txt" && printf '%s\n' '#0' '<s>' '</s>'; } |
    awk '{ print $1, NR - 1 }' >"$lang/words.txt"
  # Four decimals lose nothing that matters, and make the file a third smaller.
  grep . "$exp/text/train.txt" |
    lmplz --order 2 --prune 0 2 --memory 200M --limit_vocab_file "$lang/vocabulary.txt" |
    sed -E 's/(\.[0-9]{4})[0-9]+/\1/g' >"$lang/G.arpa"
  arpa2fst --disambig-symbol='#0' --read-symbol-table="$lang/words.txt" "$lang/G.arpa" - |
    fstproject --project_type=output | fstarcsort >"$lang/G.fst"
  cp "$lang/words.txt" "$data/lang"
  gzip -9nc "$lang/G.arpa" >"$data/lang/G.arpa.gz"
fi

if begin_stage 2 "speak and decode"; then
  "$exp/venv/bin/python" "$recipe_dir/recognise.py" --first-chapter 100 \
    "$exp/text/dev.txt" "$dev_sentences" "$lang" "$exp/dev"
  "$exp/venv/bin/python" "$recipe_dir/recognise.py" \
    "$exp/text/test.txt" "$test_sentences" "$lang" "$exp/test"
fi

if begin_stage 3 "add the first-pass model, prune and determinize"; then
  for set in dev test; do
    # Pruning may cut a word sequence's cheapest route through G, so its costs are then put in anew.
    lattice-compose "ark,t:$exp/$set/acoustic.txt" "$lang/G.fst" ark:- |
      lattice-determinize-pruned --acoustic-scale=0.1 --beam=10 ark:- ark:- |
      lattice-scale --lm-scale=0 ark:- ark:- |
      lattice-lmrescore ark:- "$lang/G.fst" ark:- | gzip -9n >"$data/$set/lat.1.gz"
    echo 1 >"$data/$set/num_jobs"
    cp "$exp/$set"/{text,utt2spk} "$data/$set"
  done
fi
