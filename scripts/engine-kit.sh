#!/usr/bin/env bash
# Packs the engine, its test and its benchmark with the header-only libraries that they need, for a
# machine that has only a compiler and PyTorch. Run it in the build environment.
#
#   scripts/engine-kit.sh ARCHIVE
set -euo pipefail
archive=$(realpath -m "$1")
cd "$(dirname "${BASH_SOURCE[0]}")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
kit=$scratch/engine-kit
mkdir -p "$kit/include" "$(dirname "$archive")"
cp -r --parents LICENSE src/{core,data,model,engine} src/stats/describe.* tests/paths \
  bench/{step_time.cpp,cuda.py,{,torch_}networks.py,{step,module}_times.py} python/deepassay "$kit"
# Reading data files needs libraries that the engine does not.
rm -r "$kit/src/data/sources"
cp bench/kit.mk "$kit/Makefile"
cp -rL "$DEEPASSAY_ENV"/include/{fmt,nlohmann,xxhash.h,eigen3/Eigen,eigen3/unsupported} "$kit/include"
tar -czf "$archive" -C "$scratch" engine-kit
echo "Wrote $archive"
