"""Runs a notebook's cells from top to bottom, in one namespace."""

import __future__

import ast
import builtins
import contextlib
import linecache
import os
import re
import runpy
import shlex
import sys
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from deepassay.hook.notebook import magics
from deepassay.hook.notebook.syntax import SHELL, WithoutIPython, translate
from deepassay.hook.places import cell_file, current_place, place_in, script_variables
from deepassay.hook.session import Session


class _Display:
    """Stands in for IPython's modules and for what they show, since nobody is watching."""

    def __init__(self, shell: "Shell") -> None:
        self.get_ipython = lambda: shell

    def __getattr__(self, name: str) -> "_Display":
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __call__(self, *_: Any, **__: Any) -> "_Display":
        return self


def _expanded(text: str) -> str:
    """Fills in $name and {expression}. Like IPython, it leaves the text alone if one fails."""
    variables = script_variables()

    def value(found: re.Match[str]) -> str:
        return str(eval(found[1] or found[2], variables))

    with contextlib.suppress(NameError, SyntaxError):
        return re.sub(r"\$(\w+)|\{([^{}]+)\}", value, text)
    return text


def _environment(argument: str) -> object:
    """Takes NAME=VALUE or NAME VALUE to set a variable, and NAME or nothing to read."""
    name, *value = argument.split("=" if "=" in argument else None, 1) or [""]
    if not value:
        return os.environ.get(name) if name else dict(os.environ)
    os.environ[name.strip()] = value[0].strip()
    return None


class Shell:
    """What `get_ipython()` returns. Its public methods have IPython's names."""

    def __init__(self, session: Session, namespace: dict[str, Any]) -> None:
        self._session = session
        self.user_ns = namespace
        self.config: dict[str, Any] = {}

    def stand_in(self, name: str) -> Any:
        return getattr(_Display(self), name)

    def system(self, command: str) -> None:
        self.escape("system", command)

    def getoutput(self, command: str) -> None:
        self.escape("system", command, is_assigned=True)

    def magic(self, line: str) -> object:
        name, _, argument = line.removeprefix("%").partition(" ")
        return self.run_line_magic(name, argument)

    def run_line_magic(self, name: str, argument: str = "") -> object:
        if name != "time":
            return self.escape(name, argument)
        try:
            expression = compile(argument, "<timed>", "eval")
        except SyntaxError:
            exec(argument, self.user_ns)
            return None
        return eval(expression, script_variables())

    def run_cell_magic(self, name: str, argument: str, body: str) -> None:
        exec(translate(f"%%{name} {argument}\n{body}")[0], self.user_ns)

    def escape(
        self, name: str, argument: str, body: str | None = None, is_assigned: bool = False
    ) -> object:
        if objection := magics.objection(name, argument, body, is_assigned):
            self._session.refuse(objection, current_place())
        if name in ("system", "mkdir"):
            command = argument if name == "system" else f"mkdir {argument}"
            for folder in magics.folders_made_by(command):
                Path(folder).mkdir(parents=True, exist_ok=True)
        elif name == "pwd":
            return str(Path.cwd())
        elif magics.is_honoured(name, body):
            return self._honour(name, _expanded(argument), body or "")
        return None

    def _honour(self, name: str, argument: str, body: str) -> object:
        if name in ("env", "set_env"):
            return _environment(argument)
        if name == "cd":
            self._change_folder(argument.removeprefix("-q ").strip().strip("'\""))
        elif name == "writefile":
            *options, file = shlex.split(argument)
            mode = "a" if {"-a", "--append"} & set(options) else "w"
            with Path(file).open(mode, encoding="utf-8") as written:
                written.write(body if body.endswith("\n") else body + "\n")
        else:
            self._run_file(shlex.split(argument))
        return None

    def _change_folder(self, name: str) -> None:
        folder = Path(name or "~").expanduser()
        if not folder.is_dir():
            self._session.refuse("the folder of this %cd does not exist", current_place())
        os.chdir(folder)

    def _run_file(self, words: list[str]) -> None:
        own_arguments, sys.argv = sys.argv, words
        sys.path.insert(0, folder := str(Path(words[0]).absolute().parent))
        try:
            variables = runpy.run_path(words[0], run_name="__main__")
        finally:
            sys.argv = own_arguments
            sys.path.remove(folder)
        self.user_ns.update({key: value for key, value in variables.items() if key[:2] != "__"})


def _compiled(session: Session, path: str, cells: Sequence[Mapping[str, Any]]) -> list[CodeType]:
    """All cells are read before one runs, so that a refusal does not wait for the training."""
    compiled = []
    future_flags = 0
    for cell in cells:
        file = cell_file(path, cell["number"])
        python, escapes = translate(cell["source"])
        for each in escapes:
            objection = magics.objection(each.name, each.argument, each.body, each.is_assigned)
            if objection and not each.is_indented:
                session.refuse(objection, place_in(file, each.line))
        # Tracebacks, `inspect` and our own look at the loops all take source code from here.
        linecache.cache[file] = (len(python), None, python.splitlines(keepends=True), file)
        try:
            tree = WithoutIPython().visit(ast.parse(python, file))
            compiled.append(compile(tree, file, "exec", future_flags, dont_inherit=True))
        except (SyntaxError, ValueError) as error:
            session.refuse(
                f"this is not valid Python ({getattr(error, 'msg', error)})",
                place_in(file, getattr(error, "lineno", None) or 1),
            )
        future_flags |= compiled[-1].co_flags & __future__.annotations.compiler_flag
    return compiled


def run_notebook(session: Session, path: str, cells: Sequence[Mapping[str, Any]]) -> None:
    compiled = _compiled(session, path, cells)
    main = sys.modules["__main__"] = ModuleType("__main__")
    shell = Shell(session, vars(main))
    vars(builtins).update(
        {SHELL: shell, "display": shell.stand_in("display"), "get_ipython": lambda: shell}
    )
    # As in Jupyter, plt.show() must not wait for a window to be closed, and imports follow %cd.
    os.environ.setdefault("MPLBACKEND", "agg")
    sys.path.insert(1, "")
    for code in compiled:
        try:
            exec(code, vars(main))
        except Exception as error:
            # The user is shown only the last line of the output, so that one names the place.
            traceback.print_exc()
            frames = traceback.extract_tb(error.__traceback__)
            last = [frame for frame in frames if frame.filename.startswith(path)][-1]
            cause = traceback.format_exception_only(error)[-1].splitlines()[0]
            print(f"{place_in(last.filename, last.lineno or 1)}: {cause}", file=sys.stderr)
            raise SystemExit(1) from error
