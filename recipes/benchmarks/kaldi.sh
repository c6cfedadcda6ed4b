#!/usr/bin/env bash
# Kaldi's side of the benchmarks: kaldi.sh FUNCTION ARGUMENT...
# LANG holds words.txt, G.fst, G.projected.fst and G.carpa. IN and OUT are decode directories.
# Long jobs run as one pipeline a core, which is the fastest way for Kaldi to do them.
set -euo pipefail
shopt -s inherit_errexit

# word_ids LANG FIRST_FIELD: replace words by their ids, except in ARPA headers and back-off weights.
word_ids() {
  awk -v first="$2" '
    NR == FNR { id[$1] = $2; next }
    /^\\[0-9]+-grams:/ { order = substr($1, 2) + 0; print; next }
    /^(\\|ngram )/ || !NF { print; next }
    { for (i = first; i <= (order ? order + 1 : NF); i++) $i = ($i in id) ? id[$i] : id["<unk>"]; print }
  ' "$1/words.txt" -
}

# prepare_lang SOURCE_LANG LANG: the ARPA model on stdin becomes G.carpa.
prepare_lang() {
  local symbols
  mkdir -p "$2"
  cat "$1/words.txt" >"$2/words.txt"
  cat "$1/G.fst" >"$2/G.fst"
  fstproject --project_type=output "$2/G.fst" | fstarcsort >"$2/G.projected.fst"
  mapfile -t symbols < <(awk '
    $1 == "<s>" { print "--bos-symbol=" $2 }
    $1 == "</s>" { print "--eos-symbol=" $2 }
    $1 == "<unk>" { print "--unk-symbol=" $2 }' "$2/words.txt")
  word_ids "$2" 2 | arpa-to-const-arpa "${symbols[@]}" - "$2/G.carpa"
}

lattices() {
  gzip -dc "$1"/lat.*.gz
}

# repeat IN OUT COPIES [LATTICES]: a file for each copy, under new ids.
repeat() {
  local copy
  mkdir -p "$2"
  lattices "$1" | lattice-copy ark:- "ark,scp:$2/all.ark,$2/all.scp"
  for copy in $(seq "$3"); do
    sed -n "1,${4:-\$}s/^/copy$copy-/p" "$2/all.scp" | lattice-copy scp:- ark:- |
      gzip >"$2/lat.$copy.gz"
  done
  echo "$3" >"$2/num_jobs"
  rm "$2"/all.{ark,scp}
}

exact() {
  lattice-lmrescore --lm-scale=-1 ark:- "$1/G.projected.fst" ark:- |
    lattice-lmrescore-const-arpa ark:- "$1/G.carpa" ark:-
}

pruned() {
  lattice-lmrescore-pruned --acoustic-scale=0.1 --add-const-arpa=true \
    "$1/G.fst" "$1/G.carpa" ark:- ark:-
}

# rescore exact|pruned LANG IN OUT: the largest files are dealt first, each to the lightest job.
rescore() {
  local job share running=() jobs
  jobs=$(nproc)
  mkdir -p "$4"
  rm -f "$4"/lat.*.gz
  for job in $(seq "$jobs"); do
    mapfile -t share < <(stat -Lc '%s %n' "$3"/lat.*.gz | sort -rn | awk -v job="$job" -v jobs="$jobs" '
      { lightest = 1; for (j = 2; j <= jobs; j++) if (load[j] < load[lightest]) lightest = j }
      { load[lightest] += $1; sub(/^[0-9]+ /, ""); if (lightest == job) print }')
    ((${#share[@]})) || break
    gzip -dc "${share[@]}" | "$1" "$2" | gzip >"$4/lat.$job.gz" &
    running+=($!)
  done
  for job in "${running[@]}"; do
    wait "$job"
  done
}

# Some programs log a line for every utterance.
problems_only() {
  grep -Ev '^(LOG |Lattice |lattice-|$)' >&2
}

# error_rate LANG REFERENCE: of the word ids on stdin, in percent.
error_rate() {
  compute-wer --text --mode=strict ark:<(word_ids "$1" 2 <"$2") ark:- |
    awk '$1 == "%WER" { printf "%.3f\n", 100 * $4 / $6 }'
}

# wer LANG IN REFERENCE [LMWT WIP]
wer() {
  lattices "$2" | lattice-scale --inv-acoustic-scale="${4:-10}" ark:- ark:- |
    lattice-add-penalty --word-ins-penalty="${5:-0.5}" ark:- ark:- |
    lattice-best-path ark:- ark,t:- 2> >(problems_only) | error_rate "$1" "$3"
}

# oracle_wer LANG IN REFERENCE
oracle_wer() {
  lattices "$2" |
    lattice-oracle ark:- ark:<(word_ids "$1" 2 <"$3") ark,t:- 2> >(problems_only) |
    error_rate "$1" "$3"
}

# grid LANG IN REFERENCE OUT: the WER at each point of the grid of Kaldi's scoring script.
grid() {
  printf '%s\n' {7..17}' '{0.0,0.5,1.0} | xargs -P "$(nproc)" -L 1 "$0" wer "$1" "$2" "$3" >"$4"
}

# best_costs IN LM_SCALE ACOUSTIC_SCALE: each utterance, and the scaled cost of its best path.
best_costs() {
  local scratch
  scratch=$(mktemp -d)
  lattices "$1" | lattice-scale --lm-scale="$2" --acoustic-scale="$3" ark:- ark:- |
    lattice-1best ark:- ark:- |
    nbest-to-linear ark:- ark:/dev/null ark:/dev/null "ark,t:$scratch/graph" "ark,t:$scratch/acoustic"
  paste "$scratch/graph" "$scratch/acoustic" | awk '{ printf "%s %.4f\n", $1, $2 + $4 }'
  rm -r "$scratch"
}

# largest_cost_gap IN_A IN_B: over the utterances' best paths. Both must hold the same utterances.
largest_cost_gap() {
  { best_costs "$1" 1 0.1 && best_costs "$2" 1 0.1; } | awk '
    $1 in cost { gap = (cost[$1] - $2) ^ 2; if (gap > largest) largest = gap; paired++ }
    { cost[$1] = $2 }
    END { if (!NR || 2 * paired != NR) exit 1; printf "%.4f\n", sqrt(largest) }'
}

# largest_graph_cost IN: in magnitude, over all paths. Negating the costs finds the dearest path.
largest_graph_cost() {
  { best_costs "$1" 1 0 && best_costs "$1" -1 0; } |
    awk '$2 ^ 2 > largest { largest = $2 ^ 2 } END { printf "%.4f\n", sqrt(largest) }'
}

"$@"
