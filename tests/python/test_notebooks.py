"""Notebooks and modules as the user's program."""

import ast
import json
from pathlib import Path

import deepassay
import pytest
from campaigns import run
from deepassay.hook.notebook.magics import objection
from deepassay.hook.notebook.syntax import translate
from IPython.core.inputtransformer2 import TransformerManager
from scripts.blobs import blobs
from sklearn.neighbors import NearestCentroid

pytestmark = pytest.mark.usefixtures("preloaded")

#: This trains with NumPy alone, so that a run takes a fraction of a second.
NEAREST_MEAN = """\
import deepassay, numpy as np
from blobs import blobs
x, y = deepassay.mark_data(*blobs(ROWS, 0))
means = np.array([x[y == label].mean(0) for label in range(3)])
deepassay.mark_model(lambda x: -np.square(x[:, None] - means).sum(2))
deepassay.mark_evaluation(*blobs(150, 1))
"""


def write_notebook(*sources, path="train.ipynb", **fields):
    """The first cell is a heading, so the code starts in cell 2."""
    cells = [{"cell_type": "markdown", "metadata": {}, "source": "# Blobs"}]
    cells += [
        {"cell_type": "code", "source": source.splitlines(keepends=True), "outputs": []}
        for source in sources
    ]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4, **fields}
    Path(path).write_text(json.dumps(notebook))
    return notebook


def accuracy_with(rows):
    return pytest.approx(NearestCentroid().fit(*blobs(rows, 0)).score(*blobs(150, 1)))


@pytest.mark.parametrize(
    "cell",
    [
        "%matplotlib inline\nx = 1",
        "x = (7\n  % 3\n  != 2)\n!ls -l",
        "text = '''\n%load_ext a\n!rm b\n'''\n%cd data",
        "x = 7 \\\n  %modulus\nif x:\n    !pip install a \\\n      b\n    y = x %modulus",
        "files = !ls\nname = %env HOME\nd['a=%b'] = 1\nx = y != z",
        "cd = 2\ncd /2\npip = cd %pip\n# !ls\nf(a=1, b='!c')",
    ],
)
def test_the_lines_that_are_not_python_are_those_that_ipython_finds(cell):
    calls = [
        [argument.value for argument in node.args]
        for node in ast.walk(ast.parse(TransformerManager().transform_cell(cell)))
        if isinstance(node, ast.Call) and ast.unparse(node.func).startswith("get_ipython().")
    ]
    python, escapes = translate(cell)
    words = [f"{each.name} {each.argument}".removeprefix("system ").split() for each in escapes]
    assert words == [" ".join(call).split() for call in calls]
    assert len(python.splitlines()) == len(cell.splitlines())
    ast.parse(python)


@pytest.mark.parametrize(
    ("cell", "is_accepted"),
    [
        ("!pip install -q 'torch>=2' timm > /dev/null 2>&1", True),
        ("!{sys.executable} -m pip install timm; nvidia-smi | head -3", True),
        ("%%bash\n# The tools\npip install timm\nls", True),
        ("pip install timm", True),
        ("!pip install timm && python prepare.py", False),
        ("!head -100 all.csv > train.csv", False),
        ("!unzip data.zip", False),
        ("files = !ls", False),
        ("%%capture output\nprint(1)", False),
        ("%timeit model.fit(x, y)", False),
        ("%store -r model", False),
    ],
)
def test_only_what_cannot_change_the_training_is_skipped(cell, is_accepted):
    (each,) = translate(cell)[1]
    assert (objection(each.name, each.argument, each.body, each.is_assigned) is None) == is_accepted


def test_magics_are_honoured_without_ipython(folder):
    (folder / "notes/data").mkdir(parents=True)
    (folder / "blobs.py").rename(folder / "notes/data/blobs.py")
    write_notebook(
        "%load_ext autoreload\n!pip install nothing\nimport os, sys\nsys.modules['IPython'] = None",
        "from IPython.display import HTML, clear_output\ndisplay(HTML('a')), clear_output()\nos?",
        "place, half = 'data', 20\n%cd $place\n%env HALF={half}",
        "%%writefile sizes.py\nFACTOR = 2",
        "%run sizes.py\nif 'google.colab' in str(get_ipython()):\n    !unzip data.zip",
        "%time ROWS = FACTOR * int(os.environ['HALF'])",
        "%%time\n" + NEAREST_MEAN,
        path="notes/train.ipynb",
    )
    assert run("init", "--from-script", "notes/train.ipynb")["rows"] == {"train": 40, "test": 150}
    assert run("train")["mean"]["metric"] == accuracy_with(40)
    assert not (folder / "notes/data/sizes.py").exists()


@pytest.mark.usefixtures("folder")
def test_only_a_change_to_the_code_trains_anew():
    notebook = write_notebook("ROWS = 40", NEAREST_MEAN)
    project = deepassay.Project.from_script("train.ipynb", as_program=True)
    assert project.train()["instances_trained"] == 1
    notebook["cells"][1].update(execution_count=7, outputs=[{"output_type": "stream", "text": "a"}])
    skipped = {"cell_type": "code", "source": "!unzip a", "metadata": {"tags": ["skip-execution"]}}
    notebook["cells"][:0] = [{"cell_type": "markdown", "source": "More words"}, skipped]
    Path("train.ipynb").write_text(json.dumps(notebook, indent=1))
    assert project.train()["instances_trained"] == 0
    write_notebook("ROWS = 90", NEAREST_MEAN)
    assert project.train()["mean"]["metric"] == accuracy_with(90)


@pytest.mark.usefixtures("folder")
def test_a_fault_names_its_cell_and_line():
    write_notebook(
        "import torch\nfrom blobs import blobs\nfrom torch.utils import data\n"
        "def rows(seed):\n"
        "    return data.DataLoader(data.TensorDataset(*map(torch.tensor, blobs(60, seed))), 20)",
        "model = torch.nn.Linear(6, 3)\noptimizer = torch.optim.SGD(model.parameters(), 0.1)",
        "%%time\nfor x, y in rows(0):\n    optimizer.zero_grad()\n"
        "    loss = torch.nn.functional.cross_entropy(model(x).softmax(1), y)\n"
        "    loss.backward()\n    optimizer.step()",
        "with torch.no_grad():\n    outputs = [model(x) for x, y in rows(1)]",
    )
    (fault,) = run("init", "--from-script", "train.ipynb", "--as-program")["faults"]
    assert (fault["file"], fault["cell"], fault["line"]) == ("train.ipynb", 4, 4)


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    ("sources", "fields", "message"),
    [
        (["raise SystemExit(3)", "x = 1\n!wget data"], {}, "train.ipynb:cell 3:2.*never run"),
        (["if True:\n    %store x"], {}, "train.ipynb:cell 2:2.*%store is not supported"),
        (["x = 1", "\ny = (1 +* 2)"], {}, "train.ipynb:cell 3:2.*not valid Python"),
        ([" \n"], {}, "no cell with code"),
        (["x"], {"nbformat": 3}, "notebook format 3"),
        (["x"], {"metadata": {"kernelspec": {"language": "R"}}}, "its language is 'R'"),
        (["x"], {"cells": [{"cell_type": "code", "source": 1}]}, "cell 1: its source is neither"),
    ],
)
def test_what_cannot_be_run_is_refused_with_its_place(sources, fields, message):
    write_notebook(*sources, **fields)
    with pytest.raises(deepassay.InputError, match=message):
        deepassay.run("init", from_script="train.ipynb")


def test_a_module_runs_as_with_python_m(folder):
    (folder / "shapes").mkdir()
    (folder / "shapes/__init__.py").touch()
    (folder / "shapes/sizes.py").write_text("FACTOR = 2\n")
    (folder / "shapes/__main__.py").write_text(
        "import sys\nfrom .sizes import FACTOR\nROWS = FACTOR * int(sys.argv[2])\n"
        "assert (__name__, sys.argv[0], sys.argv[1]) == ('__main__', __file__, '--half')\n"
        + NEAREST_MEAN
    )
    project = deepassay.Project.from_module("shapes", ["--half", "20"], as_program=True)
    assert project.train()["mean"]["metric"] == accuracy_with(40)
    (folder / "shapes/sizes.py").write_text("FACTOR = 2 + 1\n")
    assert project.train()["mean"]["metric"] == accuracy_with(60)
    for name, message in (("shapes.fit", "finds no such module"), ("fit.py", "no module's name")):
        with pytest.raises(deepassay.InputError, match=message):
            deepassay.run("init", from_module=name, force=True)
