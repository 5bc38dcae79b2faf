#!/usr/bin/env bash
# Runs scripts/environment.sh on a machine without a package manager, with a local file standing in
# for the micromamba release.
set -euo pipefail

script=$(cd "$(dirname "$0")/../.." && pwd)/scripts/environment.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir "$work/bin"
for tool in bash sha256sum cat cut grep sed mkdir dirname uname rm mv chmod touch curl; do
  ln -s "$(command -v "$tool")" "$work/bin/"
done
cat >"$work/release" <<'MANAGER'
#!/usr/bin/env bash
echo "${0##*/} $*" >>"$CALLS"
[ -z "${BREAK:-}" ] || exit 1
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2"
MANAGER
checksum=$(sha256sum <"$work/release" | cut -d' ' -f1)

set_up() {
  env -i PATH="$work/bin" CALLS="$work/calls" DEEPASSAY_CACHE="$work/cache" \
    DEEPASSAY_MICROMAMBA_URL="file://$work/release" DEEPASSAY_MICROMAMBA_SHA256="$checksum" \
    "$@" "$script" build 2>"$work/errors"
}
expect() {
  local claim=$1
  shift
  "$@" || { echo "not true: $claim" && cat "$work/errors" && exit 1; }
  echo "ok: $claim"
}
refuses() { ! set_up "$@"; }

expect "a wrong checksum is refused" refuses DEEPASSAY_MICROMAMBA_SHA256=0
expect "and named" grep -q "SHA-256 $checksum, not 0" "$work/errors"
expect "and the download is neither run nor kept" test ! -e "$work/calls" -a -z "$(ls "$work/cache/bin")"
expect "a failed download is refused" refuses DEEPASSAY_MICROMAMBA_URL="file://$work/absent"
expect "a failed installation is refused" refuses BREAK=1

prefix=$(set_up)
expect "the next run makes the environment, in the cache" test -d "$prefix" -a "${prefix#"$work/cache/"}" != "$prefix"
expect "from conda-forge alone, with pinned versions" \
  grep -q -- '^micromamba create .*--override-channels --channel conda-forge .*libtorch=2\.14\.1' "$work/calls"
rm "$work/calls"
expect "a finished environment is reused" test "$(set_up)" = "$prefix" -a ! -e "$work/calls"

cuda=$(set_up DEEPASSAY_DEVICE=cuda)
expect "a GPU gets an environment of its own" test -d "$cuda" -a "$cuda" != "$prefix"
expect "with the same compiler and LibTorch's CUDA build" grep -q 'gxx=.* libtorch=[0-9.]*=cuda' "$work/calls"
expect "and not the other" test "$(grep -c cpu_mkl "$work/calls")" = 0
compiler_cache() {
  DEEPASSAY_CACHE=$work/cache DEEPASSAY_DEVICE=$1 "${script%/*}/in-environment.sh" build printenv CCACHE_NAMESPACE
}
expect "nor the other's compiled objects" test "$(compiler_cache cuda)" != "$(compiler_cache cpu)"

rm -r "$work/cache"
install "$work/release" "$work/bin/conda"
set_up >/dev/null
expect "an installed manager is used" grep -q '^conda create' "$work/calls"
expect "and nothing is fetched" test ! -e "$work/cache/bin"
