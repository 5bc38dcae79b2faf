"""Which magics and shell commands a notebook may use. No shell command is ever run."""

import re
import shlex

#: These only show something, or set up Jupyter or the environment that is already there.
_SKIPPED_LINE_MAGICS = re.compile(
    "aimport|autoreload|autosave|clear|colors|conda|config|dirs|history|load_ext|ls|lsmagic|mamba|"
    "matplotlib|micromamba|pdb|pinfo|pinfo2|pip|precision|pwd|reload_ext|tensorboard|"
    "tensorflow_version|unload_ext|uv|watermark|who|whos|xmode"
)
_SKIPPED_CELL_MAGICS = re.compile("html|HTML|javascript|js|latex|markdown|svg")
_HONOURED_LINE_MAGICS = frozenset(["cd", "env", "set_env", "mkdir", "run"])
_HONOURED_CELL_MAGICS = frozenset(["writefile"])

_INSTALLERS = frozenset(["apt", "apt-get", "conda", "mamba", "micromamba", "pip", "pip3"])
_ONLY_SHOWING = re.compile(
    "cat|date|df|du|echo|free|grep|head|hostname|ls|lscpu|nproc|nvcc|nvidia-smi|pwd|tail|tree|"
    "uname|wc|which|whoami"
)
_PYTHON = re.compile(r"python[\d.]*|\{sys\.executable\}")
_DISCARDED_OUTPUT = re.compile(r"[12&]?>+\s*/dev/null|[12]>&[12]")
_WHAT_TO_DO = "write it in Python, or give its cell the tag 'skip-execution'"


def _is_skippable(words: list[str]) -> bool:
    words = words[1:] if words[:1] in (["sudo"], ["uv"]) else words
    if words and _PYTHON.fullmatch(words[0]):
        return words[1:3] == ["-m", "pip"] or words[1:] in (["--version"], ["-V"])
    return not words or words[0] in _INSTALLERS or bool(_ONLY_SHOWING.fullmatch(words[0]))


def _changes_nothing(script: str) -> bool:
    """Whether these shell commands only install packages or print."""
    for line in _DISCARDED_OUTPUT.sub("", script.replace("\\\n", " ")).splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|")
        lexer.whitespace_split = True
        commands: list[list[str]] = [[]]
        try:
            for word in lexer:
                if word.strip(";&|") or not word:
                    commands[-1].append(word)
                else:
                    commands.append([])
        except ValueError:
            return False
        for words in commands:
            # In a requirement such as torch>=2, the sign is no attempt to write a file.
            writes = any(">" in word for word in words) and not _INSTALLERS.intersection(words)
            if writes or not _is_skippable(words):
                return False
    return True


def folders_made_by(command: str) -> list[str]:
    """Returns the folders if the command is a plain mkdir."""
    found = re.fullmatch(r"\s*mkdir(?:\s+-p)?((?:\s+[\w./][\w./-]*)+)\s*", command)
    return found[1].split() if found else []


def is_honoured(name: str, body: str | None) -> bool:
    return name in (_HONOURED_LINE_MAGICS if body is None else _HONOURED_CELL_MAGICS)


def objection(name: str, argument: str, body: str | None, is_assigned: bool) -> str | None:
    """Says why an escape can be neither honoured nor skipped, if that is so."""
    if name == "system" or (name in ("bash", "sh") and body is not None):
        command = argument if body is None else body
        if is_assigned:
            return f"it uses the output of a shell command, and those are never run; {_WHAT_TO_DO}"
        if _changes_nothing(command) or (body is None and folders_made_by(command)):
            return None
        return (
            "this shell command may change what is trained, and shell commands are never run. "
            f"Run it once by hand, and then remove it, {_WHAT_TO_DO}"
        )
    written = ("%" if body is None else "%%") + name
    if name == "timeit":
        return f"{written} repeats its code an unknown number of times; use {written[:-2]}"
    if name == "mkdir" and not folders_made_by(f"mkdir {argument}"):
        return f"only a plain %mkdir is supported; {_WHAT_TO_DO}"
    if name == "run" and not re.match(r"[^-\s]\S*\.py(\s|$)", argument):
        return f"%run is supported only for a .py file, without options; {_WHAT_TO_DO}"
    if name == "cd" and argument.removeprefix("-q ").startswith("-"):
        return f"%cd is supported only with a folder's name; {_WHAT_TO_DO}"
    if is_assigned and name not in ("env", "pwd"):
        return f"it uses the result of {written}, which is not supported; {_WHAT_TO_DO}"
    skipped = _SKIPPED_LINE_MAGICS if body is None else _SKIPPED_CELL_MAGICS
    if skipped.fullmatch(name) or is_honoured(name, body):
        return None
    return f"the magic {written} is not supported; {_WHAT_TO_DO}"
