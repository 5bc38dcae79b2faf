#!/usr/bin/env bash
# Makes the conda-forge environment of env/NAME.yml if it is not there yet, and prints its path.
#
#   scripts/environment.sh NAME [--no-deps]
#
# Environments live outside the checkout, in $DEEPASSAY_CACHE (default ~/.cache/deepassay), under
# the checksum of their file, so checkouts share them and an edited file gets a new one.
# With DEEPASSAY_DEVICE=cuda, the build environment gets the LibTorch of env/build-cuda.yml.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${DEEPASSAY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/deepassay}
micromamba_url=${DEEPASSAY_MICROMAMBA_URL:-https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-linux-64}
micromamba_sha256=${DEEPASSAY_MICROMAMBA_SHA256:-366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3}

fail() {
  echo "error: $*" >&2
  exit 1
}

checksum() { cat "$@" | sha256sum | cut -d' ' -f1; }

packages_of() { sed -n 's/^  - //p' "$1"; }

fetch_micromamba() {
  local target=$1 download=$1.download
  [ "$(uname -sm)" = "Linux x86_64" ] ||
    fail "no pinned micromamba for $(uname -sm); install micromamba, mamba or conda and run this again"
  echo "Fetching micromamba from $micromamba_url" >&2
  mkdir -p "$(dirname "$target")"
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --retry 3 --output "$download" "$micromamba_url"
  elif command -v wget >/dev/null; then
    wget --quiet --output-document "$download" "$micromamba_url"
  else
    fail "fetching micromamba needs curl or wget; install one, or micromamba, mamba or conda"
  fi || fail "could not fetch $micromamba_url; install micromamba, mamba or conda and run this again"
  local found
  found=$(checksum "$download")
  if [ "$found" != "$micromamba_sha256" ]; then
    rm -f "$download"
    fail "the micromamba download has SHA-256 $found, not $micromamba_sha256; it was deleted unused"
  fi
  chmod +x "$download"
  mv "$download" "$target"
}

find_manager() {
  local name
  for name in micromamba mamba conda; do
    if command -v "$name"; then return; fi
  done
  [ -x "$cache/bin/micromamba" ] || fetch_micromamba "$cache/bin/micromamba"
  echo "$cache/bin/micromamba"
}

[ $# -ge 1 ] || fail "usage: $0 NAME [--no-deps]"
name=$1
shift
file=$root/env/$name.yml
[ -f "$file" ] || fail "there is no $file"
files=("$file")
mapfile -t packages < <(packages_of "$file")
if [ "$name" = build ] && [ "${DEEPASSAY_DEVICE:-cpu}" = cuda ]; then
  name=build-cuda
  files+=("$root/env/$name.yml")
  mapfile -t packages < <(packages_of "$file" | grep -Ev '^lib(torch|onnx)='; packages_of "${files[1]}")
  # A machine without a driver, such as a cluster's login node, can then build for one with it.
  command -v nvidia-smi >/dev/null || export CONDA_OVERRIDE_CUDA=${CONDA_OVERRIDE_CUDA:-12.9}
fi
prefix=$cache/envs/$name-$(checksum "${files[@]}" | cut -c1-12)

if [ ! -f "$prefix/.complete" ]; then
  mkdir -p "$cache/envs"
  if command -v flock >/dev/null; then
    exec 9>"$cache/envs/.lock"
    flock 9
  fi
fi
# Checked again, because another process may have made it while this one waited for the lock.
if [ ! -f "$prefix/.complete" ]; then
  manager=$(find_manager)
  echo "Making the $name environment in $prefix (once)" >&2
  rm -rf "$prefix"
  # The packages go on the command line, the one form that all three managers read alike.
  MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$cache/mamba} "$manager" create --yes --quiet \
    --prefix "$prefix" --override-channels --channel conda-forge "$@" "${packages[@]}" >&2 ||
    fail "$manager could not make the $name environment; its message is above"
  touch "$prefix/.complete"
fi
echo "$prefix"
