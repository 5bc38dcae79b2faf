"""Runs the user's code: a script, a module as `python -m` does, or a notebook."""

import importlib.util
import runpy
import sys
from pathlib import Path

from deepassay.hook.notebook.shell import run_notebook
from deepassay.hook.session import Session


def _is_runnable(name: str) -> bool:
    """Whether this is a module, or a package with a `__main__`. It imports the packages above."""
    try:
        spec = importlib.util.find_spec(name)
    except ModuleNotFoundError as error:
        # A package above the module may itself import something that is missing.
        if f"{name}.".startswith(f"{error.name}.") or error.name == name:
            return False
        raise
    if spec is None:
        return False
    return spec.submodule_search_locations is None or _is_runnable(f"{name}.__main__")


def run(session: Session) -> None:
    job = session.job
    module = job.get("module")
    sys.argv = ["-m" if module else job["script"], *job["arguments"]]
    # A module's name stands in the place of a file's, so this is then the working folder.
    sys.path[0] = str(Path(job["script"]).parent)
    if job.get("cells"):
        run_notebook(session, job["script"], job["cells"])
    elif not module:
        runpy.run_path(job["script"], run_name="__main__")
    elif _is_runnable(module):
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    else:
        session.refuse(
            "this Python finds no such module, and no such package with a __main__.py; start from "
            f"the folder and the environment in which 'python -m {module}' works"
        )
