"""The examples of the docs, so that the tests run what users copy."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def example(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[0]


def add_extensions(folder):
    (folder / "ideas.py").write_text(example("extensions.md", "python"))
    with (folder / "deepassay.yaml").open("a") as project:
        project.write("\n" + example("extensions.md", "yaml"))
