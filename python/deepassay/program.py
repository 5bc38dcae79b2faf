"""Finds and runs the deepassay program."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.errors import GateFailedError, InputError, ProgramMissingError, RunError
from deepassay.result import Result

PathLike = str | os.PathLike[str]

_PAGES = {"mutation": "report.html", "run": "report.html"}
#: These flags take the word true or false, where a switch is just given or left out.
_BOOLEAN_VALUED = ("vary",)
_HOW_TO_GET_IT = (
    "This package only drives it. Install the wheel of 'make wheel', which has both, or run "
    "'make install' in a checkout of deepassay. Then put it on the PATH, or set DEEPASSAY_PROGRAM."
)


def find_program() -> Path:
    """Returns the one that DEEPASSAY_PROGRAM names, or else this environment's or the PATH's."""
    if named := os.environ.get("DEEPASSAY_PROGRAM"):
        if found := shutil.which(named):
            return Path(found).absolute()
        raise ProgramMissingError(
            f"DEEPASSAY_PROGRAM is {named}, which is no program. {_HOW_TO_GET_IT}"
        )
    above = Path(__file__).resolve().parent.joinpath("..", "..")
    # The environment's own program matches this package, even if the environment is not active.
    own = Path(sys.prefix, "bin", "deepassay")
    # These lie in a checkout, and under the prefix of `make install`.
    beside = [above / "build" / "bin" / "deepassay", above / ".." / ".." / "bin" / "deepassay"]
    for candidate in [str(own), "deepassay", *(str(path.resolve()) for path in beside)]:
        if found := shutil.which(candidate):
            return Path(found).absolute()
    raise ProgramMissingError(f"The deepassay program is not on the PATH. {_HOW_TO_GET_IT}")


def flags_of(options: dict[str, object]) -> list[str]:
    words = []
    for name, value in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        if name in _BOOLEAN_VALUED and isinstance(value, bool):
            value = str(value).lower()
        if value is None or value is False:
            continue
        if isinstance(value, list | tuple | np.ndarray):
            value = ",".join(map(str, value))
        words.append(flag if value is True else f"{flag}={value}")
    return words


def _word(value: object, file: Path) -> str:
    if isinstance(value, str | os.PathLike | int | float):
        return str(value)
    np.save(file, to_array(value), allow_pickle=False)
    return str(file)


def execute(words: list[str]) -> tuple[int, str, str]:
    """The exit status, the output and the last line of the errors, which are passed on."""
    last_line = ""
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as output,
        subprocess.Popen(words, stdout=output, stderr=subprocess.PIPE, errors="replace") as process,
    ):
        try:
            for last_line in process.stderr or ():
                if not last_line.startswith(("error: ", "failed: ")):
                    sys.stderr.write(last_line)
        except BaseException:
            # A notebook interrupts only us.
            process.send_signal(signal.SIGINT)
            process.communicate()
            raise
        status = process.wait()
        output.seek(0)
        return (
            status,
            output.read(),
            last_line.strip().removeprefix("error: ").removeprefix("failed: "),
        )


def _default_output_folder(command: str, arguments: Sequence[object], project: object) -> Path:
    if command == "report" and arguments:
        return Path(str(arguments[0])).parent
    if command == "demo" and not project:
        return Path(str(arguments[0]) if arguments else "deepassay-demo", "deepassay-out")
    return Path(str(project or "deepassay.yaml")).parent / "deepassay-out"


def _page(document: dict[str, Any], beside: Path, out: object) -> str | None:
    kind = document.get("kind", "")
    if kind == "study":
        first = document["runs"][0]
        beside = Path(first["folder"]).parents[first["name"].count("/") + 1]
    page = Path(str(out or beside)) / _PAGES.get(kind, f"{kind}.html")
    return page.read_text(encoding="utf-8") if page.is_file() else None


def run(
    command: str, *arguments: object, script_arguments: Sequence[str] = (), **options: object
) -> Result:
    """Runs any command, as in `run("stats kill", original, mutant, test="wilcoxon")`.

    Arrays among the arguments are passed as files. An option `fail_under=0.5` is the flag
    `--fail-under 0.5`, True is a bare flag, a list is joined by commas, and `class_` is `--class`.
    """
    with tempfile.TemporaryDirectory() as folder:
        words = [str(find_program()), *command.split()]
        words += [_word(value, Path(folder, f"{i}.npy")) for i, value in enumerate(arguments)]
        words += [
            *flags_of(options),
            "--json",
            *(["--", *script_arguments] if script_arguments else []),
        ]
        status, output, message = execute(words)
    if status == 130:
        raise KeyboardInterrupt(message)
    try:
        document = json.loads(output)
    except json.JSONDecodeError:
        raise RunError(f"deepassay ended with status {status} and no result: {message}") from None
    result = None
    if document.get("kind") != "error":
        beside = _default_output_folder(command, arguments, options.get("project"))
        result = Result(document, _page(document, beside, options.get("out")))
    if status == 0 and result is not None:
        return result
    error = {1: GateFailedError, 2: InputError}.get(status, RunError)
    raise error(document.get("error", message), result)


def _reasons(result: Result | None) -> list[str]:
    """Lists what failed, so that pytest shows it."""
    if result is not None and result["kind"] == "diagnosis":
        return [
            f"{one['file']}:{one['line']}: {one['title']}. {one['evidence']} {one['advice']}"
            for one in result["findings"]
            if one["level"] == "fault"
        ]
    if result is not None and result["kind"] == "metamorphic":
        checks = result["checks"]
        return [f"{one['name']}: {one['reason']}" for one in checks if one["verdict"] == "fail"]
    return []


def call(
    command: str,
    given: Mapping[str, Any],
    positional: Sequence[str] = (),
    repeated: Sequence[str] = (),
) -> Result:
    """Runs a command with the parameters of its function in deepassay.commands.

    The flags that `repeated` names are given once for each item, since a path may hold a comma.
    """
    __tracebackhide__ = True
    options = {name: value for name, value in given.items() if value is not None}
    if "python" in given and options.keys() & {"script", "module", "from_script", "from_module"}:
        options.setdefault("python", sys.executable)
    script_arguments = options.pop("script_arguments", ())
    arguments: list[object] = []
    for name in positional:
        value = options.pop(name, ())
        arguments += value if isinstance(value, tuple) else [value]
    for name in repeated:
        if isinstance(options.get(name), list | tuple):
            arguments += [word for item in options.pop(name) for word in flags_of({name: item})]
    try:
        return run(command, *arguments, script_arguments=script_arguments, **options)
    except GateFailedError as failure:
        message = "\n".join(_reasons(failure.result)) or str(failure)
        raise GateFailedError(message, failure.result) from None


def predict(model: object, *inputs: object, **options: Any) -> Array:
    """The first output of a model file, for one array for each of its inputs."""
    with tempfile.TemporaryDirectory() as folder:
        words = [word for part in inputs for word in ("--input", part)]
        run("predict", model, *words, output=Path(folder, "y.npy"), **options)
        return to_array(np.load(Path(folder, "y.npy")))
