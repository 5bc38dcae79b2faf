#!/usr/bin/env bash
# Checks all code against the compile commands in BUILD_DIR, or formats it.
#
#   scripts/lint.sh BUILD_DIR | --fix
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

mapfile -t cpp < <(find src tests bench fuzz -name '*.[ch]pp')
if [ "$1" = --fix ]; then
  clang-format -i "${cpp[@]}"
  ruff format --quiet
  exit
fi
clang-format --dry-run --Werror "${cpp[@]}"
ruff format --check
ruff check
mypy
shellcheck .ci/run scripts/*.sh tests/setup/*.sh
python scripts/tidy.py "$1" "$DEEPASSAY_ENV/tidy-passed"
