"""The docs run: their commands, Python examples and notebook, and their links."""

import inspect
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import deepassay
import pytest
from IPython.core.interactiveshell import InteractiveShell
from manual import ROOT, blocks

DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])
MANUAL = [
    page
    for page in (ROOT / "README.md", *DOCS.rglob("*.md"))
    if page.parent != DOCS / "reference" and page.name != "development.md"
]


def commands_of(page):
    """Each command of the page's console blocks, with the lines that it is shown to print."""
    for block in blocks(page, "console"):
        for part in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, *shown = part.splitlines()
            yield command, [line for line in shown if line.strip() not in ("", "...")]


def without_figures(line):
    """Figures depend on the processor, and with them the widths of columns and plurals."""
    line = re.sub(r"\d+(\.\d+)?(e-?\d+)?( min \d+)?", "N", line)
    return " ".join(word.removesuffix("s") for word in line.split())


@pytest.mark.parametrize("name", ["tutorial-script.md", "tutorial-model.md"])
def test_a_tutorial_prints_what_it_shows(name, tmp_path):
    shutil.copytree(ROOT / "examples/tutorial", tmp_path, dirs_exist_ok=True)
    folders = [deepassay.find_program().parent, Path(sys.executable).parent, os.environ["PATH"]]
    environment = {**os.environ, "PATH": os.pathsep.join(map(str, folders))}
    commands = list(commands_of(DOCS / name))
    assert len(commands) >= 8
    for command, shown in commands:
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == any("[fault]" in line for line in shown), done.stdout
        printed = map(without_figures, done.stdout.splitlines())
        # Each search uses up the lines before its match, so the order is checked too.
        assert [line for line in shown if without_figures(line) not in printed] == [], done.stdout


def test_the_readme_opens_with_the_tutorials_script_and_finding():
    readme = ROOT / "README.md"
    assert blocks(readme, "python")[0] in (ROOT / "examples/tutorial/train.py").read_text()
    assert next(commands_of(readme)) == next(commands_of(DOCS / "tutorial-script.md"))


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(source, id=f"{page.stem}-{index}")
        for page in sorted(MANUAL)
        if page != ROOT / "README.md"
        for index, source in enumerate(blocks(page, "python"))
    ],
)
def test_a_python_example_runs(source, folder):
    Path("example.py").write_text(source)
    names = runpy.run_path("example.py")
    for name, function in names.items():
        if name.startswith("test_") and not inspect.signature(function).parameters:
            function()


def test_the_notebook_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    cells = json.loads((ROOT / "examples/digits.ipynb").read_text())["cells"]
    shell, values = InteractiveShell(), []
    for cell in cells:
        if cell["cell_type"] == "code":
            done = shell.run_cell("".join(cell["source"]))
            done.raise_error()
            values.append(done.result)
    report, table = (value for value in values if value is not None)
    assert report["kind"] == "map" and "<iframe" in report._repr_html_()
    assert set(table["sets.test.killed"]) == {False, True}
    assert "worse than a healthy run" in capsys.readouterr().out


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    broken, reached = [], set()
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            reached.add(target if target != page else None)
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert broken == []
    assert set(PAGES) - reached - {ROOT / "README.md"} == set()


def test_the_manual_stays_short():
    assert sum(len(page.read_text().split()) for page in MANUAL) <= 15_000


def test_the_generated_files_are_up_to_date(tmp_path):
    generate = [sys.executable, ROOT / "scripts/generate.py", deepassay.find_program(), tmp_path]
    subprocess.run(generate, check=True)

    def generated(root):
        files = [*root.glob("docs/reference/*"), root / "python/deepassay/commands.py"]
        return {file.name: file.read_text() for file in files}

    assert generated(ROOT) == generated(tmp_path), "run 'make docs'"
