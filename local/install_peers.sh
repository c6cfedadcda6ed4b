#!/usr/bin/env bash
# Install the programs that the tests and benchmarks compare us with: Kaldi, SCTK and KenLM.
# Needs micromamba, and apt-get for whatever Debian packages are missing. What is done is skipped.
#
# Usage: local/install_peers.sh [DIR]
# The programs go in DIR/bin. DIR is $RFLM_PEERS, or else .peers in the repository.
set -euo pipefail

dir=${1:-${RFLM_PEERS:-$(dirname "${BASH_SOURCE[0]}")/../.peers}}
mkdir -p "$dir/bin"
dir=$(cd "$dir" && pwd)
kenlm_programs=(lmplz build_binary query)

die() {
  echo "$0: error: $*" >&2
  exit 1
}

debian_install() {
  local package missing=() as_root=()
  command -v apt-get >/dev/null || die "no apt-get here: install the equivalents of $* by hand"
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}"
}

install_kaldi() {
  command -v micromamba >/dev/null || die "Kaldi comes from conda-forge: install micromamba first"
  rm -rf "$dir/kaldi"
  micromamba create --quiet --yes --prefix "$dir/kaldi" --channel conda-forge 'kaldi=5.5.*=cpu*'
  touch "$dir/kaldi/.done"
}

# KenLM's Python package leaves out the programs, but its source archive holds them.
install_kenlm() {
  local build=$dir/kenlm/build
  debian_install cmake g++ make zlib1g-dev libboost-{program-options,system,test,thread}-dev
  rm -rf "$dir/kenlm"
  mkdir -p "$build"
  python3 -m pip download --quiet --disable-pip-version-check --no-deps --no-binary kenlm \
    --dest "$build" kenlm==0.3.0
  tar -xzf "$build"/kenlm-*.tar.gz -C "$build" --strip-components 1
  cmake -S "$build" -B "$build/out" -DCMAKE_BUILD_TYPE=Release --log-level=ERROR -Wno-dev
  cmake --build "$build/out" --parallel 1 --target "${kenlm_programs[@]}"
  mv "$build/out/bin" "$dir/kenlm/bin"
  rm -rf "$build"
  touch "$dir/kenlm/.done"
}

command -v sctk >/dev/null || debian_install sctk
[[ -e $dir/kaldi/.done ]] || install_kaldi
[[ -e $dir/kenlm/.done ]] || install_kenlm

# Only these are linked, so that the environment's other programs shadow none of the user's.
ln -sf "$dir"/kaldi/bin/{lattice-*,nbest-*,linear-to-nbest,fst*,arpa*,compute-wer*,align-text} \
  "$dir"/kenlm/bin/* "$dir/bin"
echo "Kaldi and KenLM are in $dir/bin" >&2
