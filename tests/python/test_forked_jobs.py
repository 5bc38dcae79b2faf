"""Jobs that are forked from a warm process: their results, their isolation and their GPUs."""

import json
import os
import shutil
import socket
import sys
from pathlib import Path

import pytest
from campaigns import finish, run, start

#: It needs no framework, so that its runs are quick.
SCRIPT = """
import json, os, sys
import deepassay
import numpy as np

is_job = json.load(open(os.environ["DEEPASSAY_JOB"]))["mode"] == "job"
{code}
{training}
"""
TRAINING = (Path(__file__).parent / "scripts/marked_means.py").read_text()


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes a script that also runs `code`, and installs libraries for it."""
    installed, folder = tmp_path / "site-packages", tmp_path / "project"
    installed.mkdir()
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PYTHONPATH", str(installed), prepend=os.pathsep)

    def write(code, libraries=None, **keys):
        for name, text in (libraries or {}).items():
            (installed / f"{name}.py").write_text(f"import os\nimporter = os.getpid()\n{text}")
        Path("train.py").write_text(SCRIPT.format(code=code, training=TRAINING))
        Path("deepassay.yaml").write_text(json.dumps({"program": {"script": "train.py", **keys}}))

    return write


def logs():
    return {path.stem: path.read_text() for path in Path(".deepassay").rglob("*.log")}


def printed(instances=2):
    """Trains, and returns the JSON that the survey printed after "seen", and that of each job."""
    result = run("train", "--instances", instances, "--jobs", 1)
    assert [one["status"] for one in result["instances"]] == ["trained"] * instances
    seen = {
        name: json.loads(text.partition("seen ")[2].splitlines()[0])
        for name, text in logs().items()
    }
    del seen["probe"]
    return seen.pop("survey"), list(seen.values())


def take_weights():
    """Empties the store, except for the survey, and returns its files of weights."""
    weights = {path.name: path.read_bytes() for path in Path(".deepassay").rglob("*.weights")}
    for folder in Path(".deepassay").glob("[0-9a-f][0-9a-f]"):
        shutil.rmtree(folder)
    return weights


@pytest.mark.parametrize(
    ("script", "arguments", "jobs"), [("torch_loop.py", ["augment"], 2), ("keras_fit.py", [], 1)]
)
def test_forked_and_fresh_jobs_give_the_same_bits(folder, monkeypatch, script, arguments, jobs):
    tell = "import sys; print('warm', not {'torch', 'keras'}.isdisjoint(sys.modules))\n"
    Path(script).write_text(tell + Path(script).read_text())
    program = {"script": script, "args": arguments, "engine": "never"}
    Path("deepassay.yaml").write_text(json.dumps({"program": program}))

    def were_warm():
        texts = [text for name, text in logs().items() if name not in ("probe", "survey")]
        return [text.partition("warm ")[2].split()[0] for text in texts]

    forked = run("train", "--instances", 2, "--jobs", jobs)
    assert were_warm() == ["True"] * 2
    weights = take_weights()
    monkeypatch.setenv("DEEPASSAY_FRESH_JOBS", "1")
    fresh = run("train", "--instances", 2, "--jobs", 1)
    assert were_warm() == ["False"] * 2
    assert fresh["mean"] == forked["mean"]
    assert len(set(weights.values())) == 2
    assert take_weights() == weights


def test_a_library_that_was_imported_before_looks_as_in_a_fresh_process(project):
    library = """
import random, sys, tempfile
import numpy as np
from numpy.random import normal
backend = os.environ.get("KERAS_BACKEND")
os.environ["SET_BY_LIBRARY"] = "yes"
drawn = random.random(), np.random.rand(), np.random.default_rng().random()
folder, cache, arguments = os.getcwd(), tempfile.mkdtemp(), sys.argv[1:]
calls = []
"""
    code = """
import random
random.seed(4)
before = [os.environ.get(name) for name in ("KERAS_BACKEND", "SET_BY_LIBRARY")]
os.environ["KERAS_BACKEND"] = "jax"
import library
library.calls.append(1)
open(os.path.join(library.cache, "new"), "x").close()
open(os.path.join(library.folder, "new"), "x").close()
print("seen", json.dumps({
    "is_warm": library.importer != os.getpid(),
    "variables": [*before, library.backend, os.environ["SET_BY_LIBRARY"]],
    "draws": [random.random(), np.random.rand(), np.random.default_rng().random()],
    "has_our_patch": library.normal is np.random.normal,
    "state": [library.calls, library.arguments, library.folder == os.getcwd(), sys.stdin.read()],
}))
"""
    project(code, {"library": library}, args=["--fast"])
    survey, jobs = printed()
    assert survey["variables"] == [None, None, "jax", "yes"]
    assert survey["has_our_patch"]
    assert not survey["is_warm"]
    assert jobs == [survey | {"is_warm": True}] * 2


@pytest.mark.parametrize(
    "library",
    [
        "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()",
        "import settings",
        "password = os.environ['DATABASE']",
        "open('made_at_import', 'w').close()",
        "import sys\nassert sys.prepared",
    ],
    ids=["thread", "user's module", "secret", "write", "preparation"],
)
def test_an_import_that_a_warm_process_cannot_repeat_stays_in_the_job(project, library):
    code = """
import plain, own
os.environ["DATABASE"] = "pass" + "word1234"
sys.prepared = True
import odd
print("seen", json.dumps([each.importer != os.getpid() for each in (plain, own, odd)]))
"""
    project(code, {"plain": "", "odd": library})
    Path("own.py").write_text("import os\nimporter = os.getpid()")
    Path("settings.py").write_text("RATE = 1")
    assert printed(1)[1] == [[True, False, False]]
    stored = [path for path in Path(".deepassay").rglob("*") if path.is_file()]
    assert not any(b"password1234" in path.read_bytes() for path in stored)


@pytest.mark.parametrize(
    ("change", "use", "is_warm"),
    [
        ("plain.rate = lambda: 2", "import later", False),
        ("plain.rate = plain.other_rate", "import later", False),
        ("plain.Layer.scale = 2", "import later", False),
        ("import patches", "import later", False),
        ("plain.rate = lambda: 2", "later = plain.load()", False),
        ("plain.remember(2)", "import later", True),
    ],
)
def test_a_library_sees_what_the_script_changed_in_another(project, change, use, is_warm):
    plain = """
class Layer: scale = 1
def rate(): return 1
def other_rate(): return 2
def remember(value): global _cache; _cache = value
def load(): import later; return later
"""
    code = f"""
import plain
{change}
{use}
print("seen", json.dumps([later.kept, *(one.importer != os.getpid() for one in (plain, later))]))
"""
    project(
        code, {"plain": plain, "later": "import plain\nkept = plain.rate() * plain.Layer.scale"}
    )
    Path("patches.py").write_text("import plain\nplain.rate = plain.other_rate")
    survey, jobs = printed(1)
    assert survey[0] == (1 if is_warm else 2)
    assert jobs == [[survey[0], True, is_warm]]


def test_a_forked_job_leaves_nothing_to_the_next(project, tmp_path):
    (tmp_path / "precious").write_text("mine")
    (tmp_path / "shared").mkdir()
    code = f"""
import pathlib, subprocess
try: open({str(tmp_path / "precious")!r}, "w")
except PermissionError: pass
daemons = pathlib.Path({str(tmp_path / "shared/daemons")!r} if is_job else "daemons")
earlier = daemons.read_text().split() if daemons.exists() else []
alive = [pid for pid in earlier if os.path.exists("/proc/" + pid)]
daemon = subprocess.Popen(["tail", "-f", "/dev/null"], start_new_session=True)
with daemons.open("a") as file: print(daemon.pid, file=file)
print("seen", json.dumps([alive, os.listdir(os.environ["TMPDIR"])]))
open(os.environ["TMPDIR"] + "/left", "w").close()
"""
    project(code, writable=["../shared"])
    assert printed(3)[1] == [[[], []]] * 3
    daemons = (tmp_path / "shared/daemons").read_text().split()
    assert len(daemons) == 3
    assert not any(Path("/proc", pid).exists() for pid in daemons)
    assert (tmp_path / "precious").read_text() == "mine"
    assert not list(Path(".deepassay/programs/jobs").glob("*/*"))


def test_jobs_go_on_after_one_crashes_hangs_or_ends_the_warm_process(project, tmp_path):
    (tmp_path / "shared").mkdir()
    code = f"""
import signal
if is_job:
    with open({str(tmp_path / "shared/turns")!r}, "a") as file:
        turn = file.tell()
        file.write("x")
    if turn == 0: os.kill(os.getpid(), signal.SIGSEGV)
    if turn == 1: signal.pause()
    if turn == 2: os.kill(os.getppid(), signal.SIGKILL); signal.pause()
"""
    project(code, writable=["../shared"], timeout=8)
    process = start("train", "--instances", 4, "--jobs", 1)
    instances = json.loads(process.communicate(timeout=400)[0])["instances"]
    assert [one["status"] for one in instances] == ["crashed", "timed_out", "crashed", "trained"]
    assert "signal 11" in instances[0]["reason"]


#: It stands for PyTorch after a training that took 2 GiB at most of the first GPU.
USES_A_GPU = """
import types
sys.modules["torch.cuda"] = types.SimpleNamespace(
    is_initialized=lambda: True, device_count=lambda: 1, max_memory_reserved=lambda _: 2 << 30
)
assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"
assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
"""


@pytest.fixture
def gpus(tmp_path, monkeypatch):
    """With its margin, such a job fits twice on GPU 0, once on GPU 1, and not on GPU 2."""
    listed = ["GPU-a, Big, 8000", "GPU-b, Big, 4000", "GPU-c, Big, 100", "GPU-d, Other, 80000"]
    tool = tmp_path / "bin/nvidia-smi"
    tool.parent.mkdir()
    tool.write_text("#!/bin/sh\n" + "".join(f"echo '{line}'\n" for line in listed))
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tool.parent), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.mark.parametrize(
    ("visible", "chosen", "places"),
    [(None, None, ["GPU-a", "GPU-a", "GPU-b"]), ("2,1", None, ["1"]), (None, "0", ["0", "0"])],
    ids=["all", "the user's", "the script's"],
)
def test_jobs_share_the_gpus_by_their_memory(project, gpus, monkeypatch, visible, chosen, places):
    address = f"\0deepassay-test-{os.getpid()}"
    code = f"""
import socket
if {chosen!r}: os.environ["CUDA_VISIBLE_DEVICES"] = {chosen!r}
if is_job:
    line = socket.socket(socket.AF_UNIX)
    line.connect({address!r})
    line.send(os.environ["CUDA_VISIBLE_DEVICES"].encode())
    line.recv(1)
"""
    project(USES_A_GPU + code)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    with socket.create_server(address, family=socket.AF_UNIX) as server:
        server.settimeout(200)
        process = start("train", "--instances", len(places) + 1, "--jobs", 4)
        # Each job stays until we hang up, so these run at once.
        lines = [server.accept()[0] for _ in places]
        given = [line.recv(100).decode() for line in lines]
        assert sorted(given) == places
        lines.pop(0).close()
        with server.accept()[0] as last:
            assert last.recv(100).decode() == given[0]
        for line in lines:
            line.close()
    assert {one["status"] for one in finish(process)["instances"]} == {"trained"}
    assert run("mutate", "--dry-run", "--jobs", 4)["estimate"]["jobs"] == len(places)


def test_a_job_that_lacked_memory_on_a_shared_gpu_runs_again_alone(project, gpus):
    code = """
if is_job and not json.load(open(os.environ["DEEPASSAY_JOB"])).get("gpu_alone"):
    raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
"""
    project(USES_A_GPU + code)
    result = run("train", "--instances", 2, "--jobs", 2)
    assert [one["status"] for one in result["instances"]] == ["trained"] * 2


def refusal(*words):
    process = start(*words)
    errors = process.communicate(timeout=400)[1]
    assert process.returncode == 2, errors
    return errors


@pytest.mark.parametrize(
    "program",
    [
        {"script": "torchrun", "args": ["--nproc_per_node=2", "train.py"]},
        {"script": "accelerate", "args": ["launch", "train.py"]},
        {"module": "torch.distributed.run", "args": ["train.py"]},
    ],
)
def test_a_launcher_is_refused_as_a_script(project, program):
    Path("deepassay.yaml").write_text(json.dumps({"program": program}))
    assert "'deepassay init --from-script train.py'" in refusal("check")


def test_a_command_may_start_with_a_launcher(folder):
    Path("torchrun").write_text(f'#!/bin/sh\nshift\nexec "{sys.executable}" "$@"\n')
    Path("torchrun").chmod(0o755)
    program = {"command": ["./torchrun", "--nproc_per_node=1", "nearest_mean.py", "{job}"]}
    data = {"train": "mnist.npz", "test": "mnist.npz"}
    Path("deepassay.yaml").write_text(json.dumps({"program": program, "data": data}))
    assert run("train", "--instances", 2, "--jobs", 1)["mean"]["metric"] > 0.5


def test_a_launcher_is_refused_by_init(project):
    errors = refusal("init", "--from-script", "torchrun", "--", "--nproc_per_node=2", "train.py")
    assert "'deepassay init --from-script train.py'" in errors


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("int(os.environ.get('LOCAL_RANK'))", "it needs the variable LOCAL_RANK"),
        (
            "import torch; torch.distributed.init_process_group('gloo', rank=0, world_size=2)",
            "it joins a group of 2 processes",
        ),
        ("import torch; torch.multiprocessing.spawn(print, nprocs=2)", "it starts processes"),
    ],
)
def test_a_script_for_several_processes_is_refused_at_its_line(project, line, reason):
    project(line)
    errors = refusal("check")
    assert f"at train.py:7, {reason}" in errors
    assert "Run it on one process" in errors


def test_a_script_for_torchrun_runs_on_one_process_as_the_refusal_says(folder, monkeypatch):
    Path("deepassay.yaml").write_text("program: {script: torch_distributed.py, engine: never}")
    advice = refusal("check").partition("Run it on one process: set ")[2].partition(",")[0]
    for setting in advice.split():
        monkeypatch.setenv(*setting.split("="))
    assert run("train", "--instances", 2, "--jobs", 1)["mean"]["metric"] > 0.7
