#!/usr/bin/env bash
# WER on LibriSpeech lattices: the first pass, a Kneser-Ney 4-gram, the papers' forest and ours.
#
#   --data DIR          holds the files below
#   --exp DIR           models, the report and results.tsv (exp/librispeech)
#   --stage N           1 Kneser-Ney, 2 the classic forest, 3 the default forest, 4 rescoring
#   --stop-stage N
#   --classic-trees N   (20)
#
#   books/train.txt.gz     upper-case text, a sentence a line, with a blank line between books
#   books/heldout.txt.gz   twelve other books: six for fitting, then six for perplexity
#   librispeech/lang       words.txt, and the first-pass model as G.arpa.gz
#   librispeech/dev, test  Kaldi decode directories (lat.N.gz, num_jobs), with text and utt2spk
#
# The speech is LibriSpeech's test-clean (OpenSLR resource 12), split by speaker; decode it with any
# Kaldi system. The books are the novels in the GitHub repositories dbamman/litbank and
# computationalstylistics/100_english_novels, less any that shares a 10-gram with the references.
classic_trees=20
# shellcheck source=local/recipe.sh
. "$(dirname "$0")/../../local/recipe.sh"
parse_options "$@"
require_data books/{train,heldout}.txt.gz librispeech/lang/{words.txt,G.arpa.gz} \
  librispeech/{dev,test}/{lat.1.gz,text,utt2spk}
speech=$data/librispeech
mkdir -p "$exp"
split_heldout

# evaluate SYSTEM OPTION...: train, and record the perplexity of the books that nothing was fitted on.
evaluate() {
  train "$1" "$data/books/train.txt.gz" --vocab "$speech/lang/words.txt" "${@:2}"
  record_perplexity "$1" heldout "$exp/models/$1" "$exp/eval.txt"
}

if begin_stage 1 "Kneser-Ney 4-gram"; then
  evaluate kn4 --kind kn --order 4
fi

if begin_stage 2 "the classic forest"; then
  evaluate classic --heldout "$exp/fit.txt" --kind classic --order 4 --trees "$classic_trees"
fi

if begin_stage 3 "the default forest"; then
  evaluate forest --heldout "$exp/fit.txt"
  record_perplexity forest+cache heldout "$exp/models/forest" "$exp/eval.txt" --cache
fi

if begin_stage 4 "rescore, tune on dev, and compare on test"; then
  require_stage 1 "$exp/models/kn4"
  require_stage 2 "$exp/models/classic"
  require_stage 3 "$exp/models/forest"
  rescore run --dev "$speech/dev" --dev-ref "$speech/dev/text" \
    --test "$speech/test" --test-ref "$speech/test/text" \
    --words "$speech/lang/words.txt" --old-lm "$speech/lang/G.arpa.gz" \
    --lm "kn4=$exp/models/kn4" --lm "classic=$exp/models/classic" --lm "forest=$exp/models/forest" \
    --utt2spk "$speech/test/utt2spk" --cache --out "$exp/rescoring" >&2
  sed 1d "$exp/rescoring/results.tsv" | record_rows
fi

show_results
