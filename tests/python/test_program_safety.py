"""What a command depends on, what it may write, and what of its output is shown."""

import ctypes
import json
import struct
import sys
from pathlib import Path

import pytest
from campaigns import finish, run, start, write_project

COMMAND = """
import json, os, sys
import numpy as np
from parts import distance

job = json.load(open(sys.argv[1]))
x, y = np.load(job["train"]["x"][0]), np.load(job["train"]["y"])
means = np.stack([x[y == label].mean(0) for label in range(3)])
# MORE
for wanted in job["sets"]:
    far = distance.between(np.load(wanted["x"][0]), means) * float(os.environ.get("SIGN", 1))
    np.save(wanted["predictions"], far.argmin(1))
"""
DISTANCE = "def between(x, means):\n    return ((x[:, None] - means) ** 2).sum(2)\n"


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Writes a project whose command also runs the given lines."""
    folder = tmp_path / "project"
    (folder / "parts").mkdir(parents=True)
    (folder / "parts/distance.py").write_text(DISTANCE)
    monkeypatch.chdir(folder)

    def write(more="", **keys):
        Path("train.py").write_text(COMMAND.replace("# MORE", more))
        write_project(folder)
        program = {"command": [sys.executable, "train.py", "{job}"], **keys}
        data = {"train": "train.npz", "test": "test.npz"}
        Path("deepassay.yaml").write_text(json.dumps({"program": program, "data": data}))

    return write


def without_landlock():
    """Makes its system calls fail, as on an older kernel."""
    steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (0x06, 0, 0, 0x50026), (0x06, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    libc = ctypes.CDLL(None)
    assert libc.prctl(38, 1, 0, 0, 0) == 0
    assert libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
    assert libc.syscall(444, 0, 0, 1) == -1


def test_the_key_covers_imported_modules_and_variables(command, monkeypatch):
    command()
    assert run("train")["mean"]["metric"] > 0.7
    Path("unrelated.py").write_text("print('plot')")
    monkeypatch.setenv("UNREAD", "1")
    assert run("train")["instances_trained"] == 0
    monkeypatch.setenv("SIGN", "-1")
    assert run("train")["mean"]["metric"] < 0.2
    Path("parts/distance.py").write_text(DISTANCE.replace("return ", "return -"))
    assert run("train")["mean"]["metric"] > 0.7


def test_the_key_covers_a_file_whose_name_is_computed(command):
    Path("run7.txt").write_text("1")
    command("means *= float(open(f'run{7}.txt').read())")
    good = run("train")["mean"]
    assert run("train")["instances_trained"] == 0
    Path("run7.txt").write_text("-1")
    assert run("train")["mean"]["metric"] < 0.3
    Path("run7.txt").write_text("1")
    assert run("train")["mean"] == good


def test_the_key_covers_a_module_far_away_and_no_log(command, tmp_path, monkeypatch):
    (tmp_path / "far/lib").mkdir(parents=True)
    module = tmp_path / "far/lib/factor.py"
    module.write_text("VALUE = 1")
    command(
        "sys.path.append(os.environ['LIBRARY']); import factor; means *= factor.VALUE\n"
        "means *= -1 if os.environ.get('ENVIRONMENT') == 'odd' else np.log(np.e)"
    )
    monkeypatch.setenv("LIBRARY", str(module.parent))
    assert run("train")["mean"]["metric"] > 0.7
    Path("log").write_text("as from a shell's redirection")
    assert run("train")["instances_trained"] == 0
    module.write_text("VALUE = -1")
    assert run("train")["mean"]["metric"] < 0.3
    monkeypatch.setenv("ENVIRONMENT", "odd")
    assert run("train")["mean"]["metric"] > 0.7


def test_a_scripts_key_covers_what_it_looks_for_and_what_a_child_reads(command, tmp_path):
    command()
    (tmp_path / "shift").write_text("0")
    Path("fit.py").write_text(
        "import os, subprocess, numpy as np\n"
        "from sklearn.linear_model import LogisticRegression\n"
        f"shift = int(subprocess.check_output(['cat', {str(tmp_path / 'shift')!r}]))\n"
        "shift += 2 * os.path.exists('override')\n"
        "a, b = np.load('train.npz'), np.load('test.npz')\n"
        "LogisticRegression().fit(a['x'], (a['y'] + shift) % 3).score(b['x'], b['y'])\n"
    )
    Path("deepassay.yaml").write_text("program: {script: fit.py}")
    assert run("train")["mean"]["metric"] > 0.7
    assert run("train")["instances_trained"] == 0
    (tmp_path / "shift").write_text("1")
    assert run("train")["mean"]["metric"] < 0.3
    Path("override").touch()
    assert run("train")["mean"]["metric"] > 0.7


def test_an_extensions_key_covers_its_imports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ideas.py").write_text(
        "import amounts\ndef shift(x, y, value, seed):\n    return x, (y + amounts.STEP) % 3\n"
    )
    write_project(
        tmp_path,
        extensions={"operators": {"shift": "ideas.py:shift"}},
        mutation={"instances": 4, "operators": ["shift"]},
    )
    for step, k_score in ((1, 1), (0, 0)):
        Path("amounts.py").write_text(f"STEP = {step}\n")
        result = run("mutate")
        assert result["instances_trained"] >= 4
        assert result["sets"]["test"]["k_score"] == k_score


def test_output_and_variables_stay_out_of_results(command, monkeypatch):
    monkeypatch.setenv("FROM_SHELL", "shell-secret")
    crash = "sys.exit(os.environ['FROM_SHELL'] + ' ' + os.environ['API_KEY'])"
    command(crash, environment={"API_KEY": "project-secret"})
    process = start("run", "--only", "mutate,metamorphic")
    output, errors = process.communicate()
    assert process.returncode == 3
    assert "said: shell-secret $API_KEY" in errors
    written = [path for path in Path("deepassay-out").rglob("*") if path.is_file()]
    assert len(written) > 4
    for text in [output, *(path.read_text() for path in written)]:
        assert "shell-secret" not in text
        assert "project-secret" not in text


@pytest.mark.parametrize("kernel", [None, without_landlock])
def test_a_command_cannot_change_the_users_files(command, tmp_path, kernel):
    far = tmp_path / "far.txt"
    attempts = [
        "open('large.bin', 'w')",
        "os.truncate('large.bin', 0)",
        "open('../far.txt', 'a').write('x')",
        f"os.remove({str(far)!r})",
        f"os.replace('parts/distance.py', {str(far)!r})",
        f"os.link({str(far)!r}, 'twin'); open('twin', 'w')",
        f"os.system('cd {tmp_path} && echo x > far.txt')",
    ]
    command("\n".join(f"try: {line}\nexcept OSError: pass" for line in attempts))
    far.write_text("mine")
    Path("large.bin").write_bytes(bytes(17_000_000))
    assert run("train", preexec_fn=kernel)["mean"]["metric"] > 0.7
    assert far.read_text() == "mine"
    assert Path("large.bin").stat().st_size == 17_000_000


def test_jobs_take_turns_at_a_shared_path(command, tmp_path):
    (tmp_path / "shared").mkdir()
    path = str(tmp_path / "shared/best.txt")
    more = f"""
import fcntl, pathlib
def is_turn_taken():
    with open(pathlib.Path(sys.argv[1]).parents[3] / "shared.lock") as turn:
        try: fcntl.flock(turn, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError: return True
for _ in range(2):
    with open({path!r} + ".lock", "w") as lock:
        assert is_turn_taken(), "a job that waited while it held this lock would block the others"
        fcntl.flock(lock, fcntl.LOCK_EX)
        open({path!r} + ".cache", "w").close()
with open({path!r}, "w") as file: file.write(str(job["seed"]))
assert is_turn_taken()
assert open({path!r}).read() == str(job["seed"])
"""
    command(more, writable=["../shared"])
    both = [start("train", "--instances", 3, "--jobs", 3, "--seed", seed) for seed in (1, 2)]
    for process in both:
        assert [one["status"] for one in finish(process)["instances"]] == ["trained"] * 3
