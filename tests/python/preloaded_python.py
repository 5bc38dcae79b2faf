"""A Python for the tests' scripts that has imported their framework already.

A script starts three times or more, and its imports take far longer than its training. So
deepassay gets this file as its interpreter. It hands its arguments, variables and open files to a
fork of a process that holds the framework, and ends as that fork does.

The fork runs the program's own hook. But it is no child of deepassay, so nothing guards its writes,
and the hook does not see the framework's import. Tests of those things use the real interpreter.
"""

import contextlib
import gc
import importlib
import json
import os
import re
import runpy
import signal
import socket
import sys
import threading
from importlib.machinery import SourceFileLoader
from pathlib import Path

#: The first word that a script contains decides which modules are imported for it.
_MODULES = {
    "lightning": ["torch._dynamo", "lightning"],
    "transformers": ["torch._dynamo", "transformers.modeling_utils"],
    "keras": ["tensorflow", "keras"],
    "torch": ["torch._dynamo"],
    "sklearn": ["sklearn.base"],
}
#: Frameworks read these variables at their import, so each set of values needs its own process.
_SETTINGS = re.compile(r"(KERAS|TF|CUDA|OMP|MKL|OPENBLAS|TORCH|HF|LD)_|PYTHON|HOME$")
_LONGEST_MESSAGE = 200_000


def _modules_for(job):
    """Returns None for a script that has to import for itself."""
    script = Path(job["script"])
    text = script.read_text() if script.suffix == ".py" and script.is_file() else ""
    if "KERAS_BACKEND" in text:
        return None
    if "keras" in text and "torch" in text:
        text = " ".join(job["arguments"])
    return next((modules for word, modules in _MODULES.items() if word in text), None)


def _connection():
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def _stand_in(address, words):
    """Acts as `python WORDS`."""
    is_hook = "DEEPASSAY_JOB" in os.environ and Path(words[0]).name == "start.py"
    modules = is_hook and _modules_for(json.loads(Path(os.environ["DEEPASSAY_JOB"]).read_text()))
    if not modules:
        os.execv(sys.executable, [sys.executable, *words])
    request = {"words": words, "folder": str(Path.cwd()), "variables": dict(os.environ)}
    line = _connection()
    line.connect(address)
    line.send(json.dumps([modules, request["variables"]]).encode())
    socket.send_fds(line, [json.dumps(request).encode()], [0, 1, 2])
    status = int(line.recv(10))
    if status < 0:
        os.kill(os.getpid(), -status)
    sys.exit(status)


def compile_hook_once():
    """Each store has its own copy of the hook's source, which every fork would compile again."""
    package = Path(__file__).parents[2] / "python/deepassay"
    sources = [file.read_bytes() for file in package.rglob("*.py")]
    compiled = {source: compile(source, "", "exec") for source in sources}
    usual = SourceFileLoader.source_to_code

    def source_to_code(loader, source, path, **options):
        if source not in compiled:
            return usual(loader, source, path, **options)
        return _with_file(compiled[source], path)

    SourceFileLoader.source_to_code = source_to_code


def _with_file(code, path):
    parts = (
        _with_file(each, path) if type(each) is type(code) else each for each in code.co_consts
    )
    return code.replace(co_filename=path, co_consts=tuple(parts))


def _fork_for(line):
    """Returns the request in a fork, which ends with the stand-in at the other end of `line`."""
    message, files, _, _ = socket.recv_fds(line, _LONGEST_MESSAGE, 3)
    if (child := os.fork()) == 0:
        os.setsid()
        line.close()
        for number, file in enumerate(files):
            os.dup2(file, number)
            os.close(file)
        return json.loads(message)

    def end_with_stand_in():
        with contextlib.suppress(OSError):
            line.recv(1)
        os.kill(child, signal.SIGKILL)

    try:
        threading.Thread(target=end_with_stand_in).start()
        os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        line.send(str(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])).encode())
    finally:
        os._exit(0)


def _await_request():
    """Returns only in a fork."""
    with socket.socket(fileno=os.dup(0)) as lines:
        while files := socket.recv_fds(lines, 1, 1)[1]:
            with socket.socket(fileno=files[0]) as line:
                if os.fork() == 0:
                    lines.close()
                    return _fork_for(line)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)


def _hold(stand_in, modules):
    gc.disable()
    before = dict(os.environ)
    for name in modules:
        importlib.import_module(name)
    set_by_imports = dict(os.environ.items() - before.items())
    compile_hook_once()
    gc.freeze()
    gc.enable()
    request = _await_request()

    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["variables"] | set_by_imports)
    importlib.import_module("tempfile").tempdir = None
    # A survey starts its own jobs by these.
    sys.executable, sys.orig_argv = stand_in, [stand_in, *request["words"]]
    sys.argv, sys.path[0] = request["words"], str(Path(request["words"][0]).parent)
    runpy.run_path(sys.argv[0], run_name="__main__")


@contextlib.contextmanager
def serving(folder):
    """Gives the path of the interpreter, which works until the block ends."""
    # The stand-in starts sooner without these.
    import shlex
    import subprocess

    stand_in, address = folder / "python", str(folder / "socket")
    start = shlex.join([sys.executable, "-I", "-S", __file__, "stand-in", address])
    stand_in.write_text(f'#!/bin/sh\nexec {start} "$@"\n')
    stand_in.chmod(0o755)
    holders = {}

    def holder_of(modules, variables):
        key = (*modules, *sorted(each for each in variables.items() if _SETTINGS.match(each[0])))
        if key not in holders:
            ours, theirs = socket.socketpair()
            words = [sys.executable, __file__, "hold", stand_in, *modules]
            own = variables | {"TMPDIR": str(folder), "PWD": str(folder)}
            with theirs:
                holders[key] = ours, subprocess.Popen(words, stdin=theirs, cwd=folder, env=own)
        return holders[key][0]

    def pass_on(server):
        while True:
            try:
                line = server.accept()[0]
            except OSError:
                return
            # A stand-in that is killed at this point sends nothing.
            with line, contextlib.suppress(OSError, ValueError):
                holder = holder_of(*json.loads(line.recv(_LONGEST_MESSAGE)))
                socket.send_fds(holder, [b"r"], [line.fileno()])

    with _connection() as server:
        server.bind(address)
        server.listen()
        thread = threading.Thread(target=pass_on, args=[server], daemon=True)
        thread.start()
        yield stand_in
        server.shutdown(socket.SHUT_RDWR)
        thread.join()
    for channel, process in holders.values():
        channel.close()
        process.wait()


if __name__ == "__main__":
    {"stand-in": _stand_in, "hold": _hold}[sys.argv[1]](sys.argv[2], sys.argv[3:])
