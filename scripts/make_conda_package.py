"""Wraps an installed tree in a conda package, and leaves it in a folder that is a channel.

The program is not compiled again, so the package pins the very libraries that it was linked with.
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

TEST = """
import numpy as np, deepassay
x = np.random.default_rng(0).normal(size=(400, 2))
y = (x[:, 0] > 0).astype(int)
project = deepassay.Project(
    [{"dense": 2}], train=(x[:300], y[:300]), test=(x[300:], y[300:]),
    training={"epochs": 9, "learning_rate": 0.1},
)
assert project.mutate(instances=3, operator="change_label")["instances_trained"] > 3
"""


def pins(program: Path, environment: Path) -> list[str]:
    """Of the packages whose libraries the program uses."""
    readelf = next(environment.glob("bin/*-readelf"))
    dynamic = subprocess.check_output([readelf, "--dynamic", program], text=True)
    needed = {f"lib/{name}" for name in re.findall(r"\(NEEDED\).*\[(.+)\]", dynamic)}
    # The program loads this one only when it reads a table that needs it.
    needed.add("lib/libduckdb.so")
    found = []
    for record in sorted(environment.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if not needed.intersection(package["files"]):
            continue
        # The compiler's own libraries stay compatible.
        is_runtime = package["name"] in ("libgcc", "libstdcxx")
        exact = f"=={package['version']} {package['build']}"
        found.append(f"{package['name']} {'>=' + package['version'] if is_runtime else exact}")
    return found


def recipe(tree: Path, environment: Path) -> dict[str, Any]:
    program = tree / "bin/deepassay"
    version = re.findall(r'version = "(.+)"', (tree / "share/deepassay/pyproject.toml").read_text())
    return {
        "package": {"name": "deepassay", "version": version[0]},
        "source": {"path": str(tree), "use_gitignore": False},
        "build": {
            "python": {"version_independent": True},
            "script": [
                'cp -r bin share "$PREFIX"',
                "python -m pip install --no-deps --no-build-isolation share/deepassay",
            ],
            "dynamic_linking": {"binary_relocation": False},
        },
        "requirements": {
            "host": ["python 3.12.*", "pip", "setuptools"],
            "run": [*pins(program, environment), "python >=3.10", "numpy"],
            "ignore_run_exports": {"from_package": ["python"]},
        },
        "tests": [
            {"script": ["deepassay demo --instances 3 --operator change_label"]},
            {"script": {"interpreter": "python", "content": TEST}},
        ],
        "about": {
            "summary": "A test bench for deep-learning systems",
            "license": "MIT",
            "license_file": "share/doc/deepassay/LICENSE",
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="where the component 'program' is installed")
    parser.add_argument("environment", type=Path, help="the one that it was built in")
    parser.add_argument("channel", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "recipe.yaml")
        file.write_text(json.dumps(recipe(arguments.tree.resolve(), arguments.environment)))
        command = ["rattler-build", "build", "--recipe", file, "--output-dir", arguments.channel]
        subprocess.run([*map(str, command), "--channel", "conda-forge"], check=True)


if __name__ == "__main__":
    main()
