#!/usr/bin/env bash
# Installs the wheel into a new virtual environment outside the checkout, and uses it as a new user
# would. The python3 on the path must have PyTorch and scikit-learn, as that user's has. It must
# not be in a virtual environment itself, whose packages the new one would not see.
#
#   scripts/test-wheel.sh WHEEL
set -euo pipefail

fail() {
  echo "error: $*" >&2
  exit 1
}

wheel=$(realpath "$1")
[ "$(stat -c %s "$wheel")" -le 250000000 ] || fail "the wheel is larger than 250 MB"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
python3 -m venv --system-site-packages environment
export PATH=$scratch/environment/bin:$PATH

SECONDS=0
pip install --quiet --no-index "$wheel"
echo "Installed after $SECONDS s."
cp environment/share/deepassay/examples/tutorial/train.py .
status=0
deepassay diagnose train.py >found.txt || status=$?
cat found.txt
[ $status = 1 ] || fail "diagnose ended with status $status"
grep -q 'The learning rate collapses' found.txt || fail "diagnose missed the example's bug"
echo "The first finding came after $SECONDS s."

LD_DEBUG=files LD_DEBUG_OUTPUT=loaded deepassay demo --instances 3 --operator change_label
# Only glibc may come from outside the wheel.
if grep -h 'calling init' loaded.* | grep -Ev "$scratch/|/(ld-linux[^/]*|lib(c|m|dl|rt|pthread|resolv|util)\.so\.[0-9])$"; then
  fail "the program loaded these libraries from elsewhere"
fi

# The user's PyTorch and ours work side by side. DuckDB is loaded only for a table such as this one.
python - <<'PYTHON'
import json
from pathlib import Path

import deepassay
import torch

rows = [json.dumps({"size": size, "label": int(size > 0)}) for size in torch.randn(300).tolist()]
Path("table.jsonl").write_text("\n".join(rows))
deepassay.commands.init(train="table.jsonl", label="label")
assert deepassay.Project.open().train()["instances_trained"] == 1
assert "lib/deepassay" not in Path("/proc/self/maps").read_text()
PYTHON
echo "The wheel works."
