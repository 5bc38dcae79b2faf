import re

from manual import ROOT


def test_each_folder_is_listed_and_uses_only_those_above_it():
    listed = re.findall(r"^\| `(\w+)` \|", (ROOT / "ARCHITECTURE.md").read_text(), re.M)
    assert sorted(listed) == sorted(path.name for path in ROOT.glob("src/*") if path.is_dir())
    for place, folder in enumerate(listed):
        for file in ROOT.glob(f"src/{folder}/**/*.[ch]pp"):
            used = set(re.findall(r'#include "(\w+)/', file.read_text())) - {"embedded"}
            assert used <= set(listed[: place + 1]), file


def test_contributing_points_at_real_examples():
    pattern = r"`(\w+)`[^|`]* in \[.*?\]\((.*?)\)"
    examples = re.findall(pattern, (ROOT / "CONTRIBUTING.md").read_text())
    assert len(examples) > 12
    assert [pair for pair in examples if pair[0] not in (ROOT / pair[1]).read_text()] == []
