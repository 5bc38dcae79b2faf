"""The examples of the docs, so that the tests run what users copy."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def example(page, language):
    return blocks(ROOT / "docs" / page, language)[0]


def add_extensions(folder):
    (folder / "ideas.py").write_text(example("reference/extensions.md", "python"))
    with (folder / "deepassay.yaml").open("a") as project:
        project.write("\n" + example("reference/extensions.md", "yaml"))
