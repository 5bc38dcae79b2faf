"""Turns IPython's syntax into Python, and keeps every line where it is."""

import ast
import io
import re
import textwrap
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass

#: The built-in name under which translated cells find the shell.
SHELL = "__deepassay_shell__"

#: These cell magics only measure or silence the Python code below them.
_AROUND_PYTHON = re.compile(r"%%(time|prun)\b.*|%%capture(\s+--\S+)*\s*")
_ESCAPE = re.compile(
    r"(?P<indent>\s*)(?P<target>[\w.,\s()\[\]*]+?=\s*)??(?P<escape>!(?!=)!?|%(?=[A-Za-z]))"
    r"(?P<rest>.*)",
    re.DOTALL,
)
_HELP = re.compile(r"(?P<indent>\s*)(\?{1,2}[\w.%*]+|[\w.%*]+\?{1,2})\s*")
#: IPython takes these without their percent sign too, if they are all that a cell holds.
_BARE_MAGIC = re.compile(r"\s*((pip|conda) +[a-z].*|cd +[\w~\"'./].*)\s*")


@dataclass(frozen=True)
class Escape:
    """A line that is not Python: `%name argument`, or `!argument` under the name "system"."""

    line: int
    name: str
    argument: str
    #: The rest of the cell, for a cell magic.
    body: str | None = None
    #: Whether its result is assigned to a variable.
    is_assigned: bool = False
    #: Whether it stands in a block, and so may never be reached.
    is_indented: bool = False

    def call(self) -> str:
        return (
            f"{SHELL}.escape({self.name!r}, {self.argument!r}, {self.body!r}, {self.is_assigned})"
        )


def _ends_a_statement(lines: list[str]) -> bool:
    """Whether the next line is outside all strings and brackets, where % is no operator."""
    try:
        for _ in tokenize.generate_tokens(io.StringIO("".join(lines)).readline):
            pass
    except (tokenize.TokenError, SyntaxError):
        return False
    return True


def _first_word(text: str) -> tuple[str, str]:
    word, rest = [*text.split(maxsplit=1), "", ""][:2]
    return word, rest.strip()


def _continued(text: str, numbered: Iterator[tuple[int, str]]) -> tuple[str, int]:
    """Joins the lines that follow a backslash, and also returns their number."""
    count = 0
    while text.rstrip().endswith("\\") and (following := next(numbered, None)):
        text, count = f"{text.rstrip()[:-1]} {following[1].strip()}", count + 1
    return text, count


def translate(source: str) -> tuple[str, list[Escape]]:
    """Returns a cell as Python, and the escapes that this hands to the shell."""
    source = textwrap.dedent(re.sub(r"\r\n?", "\n", source.removeprefix("\ufeff")))
    if _BARE_MAGIC.fullmatch(source):
        source = re.sub(r"(?=\S)", "%", source, count=1)
    numbered = enumerate(source.split("\n"), 1)
    lines: list[str] = []
    escapes: list[Escape] = []
    for number, written in numbered:
        is_first = not any(line.strip() and not line.startswith("#") for line in lines)
        if is_first and _AROUND_PYTHON.fullmatch(written.strip()):
            lines.append("\n")
            continue
        if is_first and written.startswith("%%"):
            body = "\n".join(line for _, line in numbered)
            escapes.append(Escape(number, *_first_word(written[2:]), body))
            lines.append(escapes[-1].call())
            break
        found = _HELP.fullmatch(written) or _ESCAPE.fullmatch(written)
        if not found or not _ends_a_statement(lines):
            lines.append(written + "\n")
        elif found.re is _HELP:
            lines.append(found["indent"] + "pass\n")
        elif found["escape"] == "%" and _first_word(found["rest"])[0] == "time":
            statement = _first_word(found["rest"])[1] or "pass"
            lines.append(f"{found['indent']}{found['target'] or ''}{statement}\n")
        else:
            rest, joined = _continued(found["rest"], numbered)
            name, argument = _first_word(rest) if found["escape"] == "%" else ("system", rest)
            target, indent = found["target"] or "", found["indent"]
            escapes.append(Escape(number, name, argument, None, bool(target), bool(indent)))
            lines.append(indent + target + escapes[-1].call() + "\n" * (1 + joined))
    return "".join(lines), escapes


class WithoutIPython(ast.NodeTransformer):
    """Binds the names that a cell imports from IPython to the shell's stand-ins.

    A stand-in in `sys.modules` would make libraries believe that they run in Jupyter.
    """

    @staticmethod
    def _bind(node: ast.stmt, name: str, imported: str) -> ast.stmt:
        statement = ast.parse(f"{name} = {SHELL}.stand_in({imported!r})").body[0]
        for part in ast.walk(statement):
            ast.copy_location(part, node)
        return statement

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        return [
            self._bind(node, alias.asname or "IPython", "IPython")
            if alias.name.partition(".")[0] == "IPython"
            else ast.copy_location(ast.Import([alias]), node)
            for alias in node.names
        ]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        if node.level or (node.module or "").partition(".")[0] != "IPython":
            return [node]
        names = [(alias.asname or alias.name, alias.name) for alias in node.names]
        if names == [("*", "*")]:
            shown = ("clear_output", "Audio", "HTML", "Image", "Latex", "Markdown", "SVG", "Video")
            names = [(name, name) for name in shown]
        return [self._bind(node, *pair) for pair in names]
