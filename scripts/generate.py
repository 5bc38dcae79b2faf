"""Writes the reference's pages and the Python API's functions from the program's declarations."""

import argparse
import json
import keyword
import re
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HEADING = '''# `make docs` writes this file, with scripts/generate.py.
"""One function for each command, whose parameters are the command's flags.

Each returns the command's Result. A parameter that is left out has the default that its
description gives in brackets. All functions also take these:

{common}
"""

from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from deepassay.program import PathLike, call
from deepassay.result import Result
'''
#: These print text for a shell, and give no result.
SHELL_ONLY = ("manual", "completion")
#: The type of a value follows from the word that stands for it in --help. The first match counts.
TYPES = (
    (r"true\|false", "bool"),
    (r"N|N,N,\.\.\.|ROWS,COLUMNS|I,J", "int"),
    (r"X|ERROR|LOW,HIGH", "float"),
    (r"FRACTION|SCORE|RATE|TIME", "float | str"),
    (r"K|CLASS|LABEL,\.\.\.", "int | str"),
    (r".*(FILE|DIR|PATH|MODEL|\.npy).*", "PathLike"),
    (r".*", "str"),
)
#: A table's column may also be given by its index.
INDEXED = ("label", "column")


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    help: str
    is_positional: bool = False
    is_required: bool = False
    is_repeated: bool = False
    takes_many: bool = False

    def declaration(self) -> str:
        if self.is_positional and self.takes_many:
            return f"*{self.name}: {self.type}"
        if self.is_required:
            return f"{self.name}: {self.type}"
        if self.type == "switch":
            return f"{self.name}: bool = False"
        start = f"{self.name}: {self.type}"
        # Long lines are broken where ruff would break them.
        return start + ("\n    " if len(start) > 81 else " ") + "| None = None"


def type_of(name: str, flag: dict[str, Any]) -> str:
    if not flag["value"]:
        return "switch"
    if flag["choices"] and flag["value"] != "true|false":
        return f"Literal[{', '.join(map(json.dumps, flag['choices']))}]"
    if name in INDEXED:
        return "int | str"
    return next(type for words, type in TYPES if re.fullmatch(words, flag["value"]))


def parameter_of(command: str, flag: dict[str, Any]) -> Parameter:
    spellings = flag["name"].split(",")
    is_positional = not spellings[0].startswith("-")
    name = next(word for word in spellings if is_positional or word.startswith("--"))
    name = name.removeprefix("--").replace("-", "_")
    name += "_" if keyword.iskeyword(name) else ""
    type = type_of(name, flag)
    if is_positional and command.startswith("stats"):
        type += " | ArrayLike"
    elif not is_positional and (flag["count"] != "one" or "," in flag["value"]):
        type = f"{type} | Sequence[{type}]"
    return Parameter(
        name,
        type,
        flag["help"],
        is_positional,
        flag["required"],
        is_repeated=flag["count"] == "repeated",
        takes_many=flag["count"] == "many",
    )


def described(parameters: list[Parameter], indent: str) -> str:
    wrapper = textwrap.TextWrapper(100, indent, indent + "    ")
    return "\n".join(wrapper.fill(f"{each.name}: {each.help}") for each in parameters)


def function_of(command: dict[str, Any], common: list[Parameter]) -> str:
    name = command["name"]
    own = [parameter_of(name, flag) for flag in command["flags"] if flag["name"] != "--version"]
    positional = [each for each in own if each.is_positional]
    named = [each for each in own if not each.is_positional]
    if name == "diagnose":
        positional.append(
            Parameter("script_arguments", "str", "The script's", True, takes_many=True)
        )
    if name == "init":
        named.append(Parameter("script_arguments", "Sequence[str]", "The script's arguments"))
    declarations = [each.declaration() for each in positional]
    declarations += [] if any(each.takes_many for each in positional) else ["*"]
    declarations += [each.declaration() for each in named + common]
    arguments = [json.dumps(name), "locals()"]
    for word, chosen in (("positional", positional), ("repeated", named)):
        if names := [each.name for each in chosen if each.is_positional or each.is_repeated]:
            arguments.append(f"{word}={json.dumps(names)}")
    passed = ", ".join(arguments)
    if len(passed) > 83:
        passed = f"\n        {passed}\n    "
    listed = f"\n\n    Args:\n{described(positional + named, ' ' * 8)}\n    " if own else ""
    return (
        f"\n\ndef {name.replace(' ', '_')}(\n"
        + "".join(f"    {declaration},\n" for declaration in declarations)
        + f') -> Result:\n    """{command["help"]}.{listed}"""\n'
        + f"    return call({passed})\n"
    )


def python_api(reference: dict[str, Any]) -> str:
    flags = [flag for flag in reference["common_flags"] if flag["name"] != "--json"]
    common = [parameter_of("", flag) for flag in flags]
    commands = [each for each in reference["commands"] if each["name"] not in SHELL_ONLY]
    functions = "".join(function_of(command, common) for command in commands)
    return HEADING.format(common=described(common, " " * 4)) + functions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("root", type=Path, help="the checkout to write into")
    arguments = parser.parse_args()
    reference = json.loads(subprocess.check_output([arguments.program, "reference", "--json"]))
    files = {f"docs/reference/{name}.md": text for name, text in reference["pages"].items()}
    files["python/deepassay/commands.py"] = python_api(reference)
    for name, text in files.items():
        (arguments.root / name).parent.mkdir(parents=True, exist_ok=True)
        (arguments.root / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
