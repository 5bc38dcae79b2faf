import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import deepassay
import pytest
from manual import add_extensions

API = """
import numpy as np, deepassay
x = np.random.default_rng(0).normal(size=(99, 2))
data = x, (x[:, 0] > 0).astype(int)
print(deepassay.__file__, deepassay.Project([{"dense": 2}], train=data, test=data).train()["kind"])
"""


def test_an_installation_needs_neither_the_checkout_nor_the_cache(tmp_path):
    build = deepassay.find_program().parents[1]
    cmake = re.findall(r"CMAKE_COMMAND:INTERNAL=(.*)", (build / "CMakeCache.txt").read_text())[0]
    subprocess.run([cmake, "--install", build, "--prefix", tmp_path / "first"], check=True)
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    program = prefix / "bin/deepassay"
    words = ["demo", "--instances", "2", "--operator", "change_epochs", "--json"]
    traced = subprocess.run(
        [program, *words],
        cwd=tmp_path,
        env={"LD_DEBUG": "files"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert json.loads(traced.stdout)["mutants"]
    loaded = {Path(name).resolve() for name in re.findall(r"calling init: (/.*)", traced.stderr)}
    assert prefix / "lib/deepassay/libtorch_cpu.so" in loaded
    assert not [name for name in loaded if name.is_relative_to(Path(cmake).parents[1])]
    assert "store verify" in (prefix / "share/man/man1/deepassay.1").read_text()

    add_extensions(tmp_path / "deepassay-demo")
    for command in ("mutate --operator occlude --instances 2", "map --features lopsidedness"):
        said = subprocess.check_output(
            [program, *command.split(), "--json"],
            cwd=tmp_path / "deepassay-demo",
            env={"DEEPASSAY_PYTHON": sys.executable},
        )
        assert f'"{command.split()[2]}"' in said.decode()

    package = prefix / "share/deepassay/python"
    environment = {"PYTHONPATH": str(package), "PATH": os.defpath}
    said = subprocess.check_output([sys.executable, "-c", API], cwd=tmp_path, env=environment)
    assert said.decode().split() == [str(package / "deepassay/__init__.py"), "training"]


def test_a_pytorch_that_is_too_old_is_refused_by_its_version():
    from deepassay.hook.pytorch.modes import attach
    from torch.torch_version import TorchVersion

    with pytest.raises(SystemExit, match=r"PyTorch 1\.13\.1, and deepassay needs 2\.1"):
        attach(
            SimpleNamespace(refuse=sys.exit), SimpleNamespace(__version__=TorchVersion("1.13.1"))
        )
