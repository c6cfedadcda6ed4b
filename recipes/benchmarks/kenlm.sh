#!/usr/bin/env bash
# KenLM's way from a text to a 4-gram ready for queries: kenlm.sh TEXT MODEL
# lmplz takes a share of whatever memory it is allowed, so its peak says little about its need.
set -euo pipefail

lmplz --order 4 --memory 3G --discount_fallback --temp_prefix "$2" --text "$1" --arpa "$2.arpa"
build_binary "$2.arpa" "$2"
rm "$2.arpa"
