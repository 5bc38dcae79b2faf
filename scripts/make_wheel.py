"""Packs an installed tree and the Python package into one manylinux wheel.

pip unpacks the tree into the environment's prefix, as `make install` does. The libraries lie in
lib/deepassay, where only the program looks, and no Python process loads them. So they cannot meet
the user's own PyTorch, and need not be renamed as auditwheel would, which MKL's licence forbids.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

#: The manylinux standard expects these of every system.
GLIBC = re.compile(r"(lib(c|m|dl|rt|pthread|resolv|util)\.so\.\d|ld-linux-x86-64\.so\.2)")
#: Their symbol tables are 100 MB that only a debugger reads.
STRIPPED = (
    "bin/deepassay",
    "lib/deepassay/libtorch_cpu.so",
    "lib/deepassay/libduckdb.so",
    "lib/deepassay/libstdc++.so.6",
)


def tool(environment: Path, name: str) -> Path:
    return next(environment.glob(f"bin/*-linux-gnu-{name}"))


def platform_tag(tree: Path, environment: Path) -> str:
    """Names the oldest glibc that serves. Any other library from outside the tree is an error."""
    libraries = sorted((tree / "lib/deepassay").iterdir())
    command: list[str | Path] = [
        tool(environment, "readelf"),
        "--dynamic",
        "--version-info",
        "--wide",
    ]
    listing = subprocess.check_output([*command, tree / "bin/deepassay", *libraries], text=True)
    needed = set(re.findall(r"\(NEEDED\).*\[(.+)\]", listing)) - {each.name for each in libraries}
    if missing := sorted(name for name in needed if not GLIBC.fullmatch(name)):
        sys.exit(f"error: the wheel would lack {', '.join(missing)}")
    return f"manylinux_2_{max(map(int, re.findall(r'Name: GLIBC_2[.]([0-9]+)', listing)))}_x86_64"


def copy_licences(tree: Path, environment: Path, folder: Path) -> None:
    """Copies those of the packages whose libraries the tree holds."""
    libraries = {f"lib/{library.name}" for library in (tree / "lib/deepassay").iterdir()}
    lines = ["# Libraries in this wheel\n", "Each is conda-forge's build of:\n"]
    for record in sorted(environment.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if not libraries.intersection(package["files"]):
            continue
        lines.append(f"- {package['name']} {package['version']}: {package['license']}")
        unpacked = Path(package["extracted_package_dir"])
        if not unpacked.is_dir():
            sys.exit(f"error: {unpacked} with its licence is gone; delete {environment} and retry")
        if (unpacked / "info/licenses").is_dir():
            shutil.copytree(unpacked / "info/licenses", folder / package["name"])
        for name in package["files"]:
            if name.startswith("share/licenses/"):
                (folder / package["name"]).mkdir(parents=True, exist_ok=True)
                shutil.copy(environment / name, folder / package["name"])
    (folder / "README.md").write_text("\n".join(lines) + "\n")


def run_module(*words: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *words], check=True)


def pack(tree: Path, environment: Path, work: Path, output: Path) -> None:
    source = tree / "share/deepassay"
    offline = ("--no-deps", "--no-index", "--no-build-isolation")
    run_module("pip", "wheel", "--quiet", *offline, "--wheel-dir", work, source)
    run_module("wheel", "unpack", "--dest", work / "unpacked", next(work.glob("*.whl")))
    root = next((work / "unpacked").iterdir())
    for folder in ("python", "build"):
        shutil.rmtree(source / folder)
    for file in ("pyproject.toml", "README.md"):
        (source / file).unlink()

    for name in STRIPPED:
        # The tree's files are hard links to the environment's, which must stay as they are.
        strip = tool(environment, "strip")
        subprocess.run(
            [strip, "--strip-unneeded", "-o", work / "stripped", tree / name], check=True
        )
        shutil.move(work / "stripped", tree / name)
    metadata = next(root.glob("*.dist-info"))
    copy_licences(tree, environment, metadata / "licenses")
    settings = (metadata / "WHEEL").read_text().replace("Purelib: true", "Purelib: false")
    tag = f"py3-none-{platform_tag(tree, environment)}"
    (metadata / "WHEEL").write_text(settings.replace("py3-none-any", tag))
    data = metadata.with_suffix(".data")
    data.mkdir()
    shutil.move(tree / "bin", data / "scripts")
    shutil.move(tree, data / "data")
    run_module("wheel", "pack", "--dest-dir", output, root)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="a whole installation, which is used up")
    parser.add_argument("environment", type=Path, help="the one that it was built in")
    parser.add_argument("output", type=Path, help="the folder for the wheel")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.tree.parent) as work:
        pack(arguments.tree.resolve(), arguments.environment, Path(work), arguments.output)


if __name__ == "__main__":
    main()
