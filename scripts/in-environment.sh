#!/usr/bin/env bash
# Runs a command with the tools of env/NAME.yml first on the path.
#
#   scripts/in-environment.sh NAME COMMAND...
set -euo pipefail

prefix=$("$(dirname "${BASH_SOURCE[0]}")/environment.sh" "$1")
shift
# The flags of whatever environment the user has active must not leak into ours.
unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CMAKE_PREFIX_PATH PYTHONPATH
export DEEPASSAY_ENV=$prefix PATH=$prefix/bin:$PATH
export CCACHE_DIR=${CCACHE_DIR:-$prefix/../../ccache} CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
# A compiler finds its environment's headers without a flag, so ccache cannot tell two apart.
export CCACHE_NAMESPACE=${prefix##*/}
exec "$@"
