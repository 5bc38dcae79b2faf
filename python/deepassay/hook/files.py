"""Which files the script reads, and where its writes go.

It runs in a mirror of the file system, in which links stand for large files and far folders.
"""

import contextlib
import os
import shutil
import site
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from deepassay.hook.patching import Function, Patches, after_import, watch_events
from deepassay.hook.variables import who_asks

_WRITING = os.O_WRONLY | os.O_RDWR
#: Maps each audit event that changes a folder to those of its arguments that are changed paths.
_CHANGES = {
    "os.mkdir": (0,),
    "os.remove": (0,),
    "os.rmdir": (0,),
    "os.rename": (0, 1),
    "os.symlink": (1,),
    "os.link": (1,),
    "shutil.rmtree": (0,),
}
_SYSTEM = (
    "/proc",
    "/sys",
    "/etc",
    "/lib",
    "/usr/lib",
    "/usr/share",
    "/usr/local/lib",
    "/var/cache",
)
_MACHINE = ("/usr", "/bin", "/sbin", "/lib64", "/run", "/dev", "/var/lib", "/var/run")


def _is_within(path: Path, folders: Sequence[Path]) -> bool:
    """This compares texts, since `is_relative_to` takes seconds for a framework's files."""
    return f"{path}/".startswith(tuple(f"{folder}".rstrip("/") + "/" for folder in folders))


class FileWatch:
    def __init__(self, root: Path, writable: Sequence[str]) -> None:
        self._root = root
        self._writable = [Path(folder) for folder in writable]
        self._folder = Path.cwd()
        self._read: set[Path] = set()
        self._written: set[Path] = set()
        self._listed: set[Path] = set()
        self._sought: set[Path] = set()
        self._is_busy = False
        prefixes = map(Path, (sys.prefix, sys.base_prefix, site.getusersitepackages()))
        #: Nothing in these is the user's, unless the project itself lies there.
        self._installed = [
            folder for folder in prefixes if not self._real(self._folder).is_relative_to(folder)
        ]

    def start(self) -> None:
        watch_events(("open", "os.listdir", "os.scandir", *_CHANGES), self._audit)
        # These open their files in compiled code, which no audit event reports.
        after_import("torch.serialization", self._watch_torch)
        after_import("h5py", self._watch_hdf5)

    def watch_tests_for_files(self) -> None:
        """A script may act on whether a file is there, and no audit event reports that."""

        def test(original: Function, path: object, *args: Any, **kwargs: Any) -> Any:
            self._seek(path)
            return original(path, *args, **kwargs)

        patches = Patches()
        for name in ("exists", "isfile", "isdir"):
            patches.wrap(os.path, name, test)
        for name in ("exists", "is_file", "is_dir"):
            patches.wrap(Path, name, test)

    def stop(self) -> None:
        self._is_busy = True

    def describe(self) -> dict[str, list[str]]:
        """What it read, listed and wrote among the user's files, and what it wrote outside them."""
        for folder, _, names in os.walk(self._folder):
            paths = (Path(folder, name) for name in names)
            self._read.update(path for path in paths if path.lstat().st_atime > 0)
        self._read.update(self._traced_reads())
        # An import may open only the compiled copy.
        sources = (
            vars(module).get("__file__")
            for module in list(sys.modules.values())
            if isinstance(module, ModuleType)
        )
        self._read.update(
            self._without_installed(
                source for source in sources if isinstance(source, str) and source.startswith("/")
            )
        )
        files = {
            self._real(path)
            for path in self._read - self._written
            if "__pycache__" not in path.parts
        }
        listed = {self._real(path) for path in self._listed - self._written}
        private = [self._root.parent, Path(tempfile.gettempdir())]
        written = [path for path in self._written if path.is_file()]
        outside = [
            path
            for path in written
            if not _is_within(path, private) or _is_within(self._real(path), self._writable)
        ]
        return {
            "files": self._own([path for path in files if path.is_file()]),
            "listed": self._own([path for path in listed if path.is_dir()]),
            "sought": self._own(
                [
                    self._real(path)
                    for path in self._sought - self._written - self._read
                    if path.is_relative_to(self._root) or not _is_within(path, private)
                ]
            ),
            "written": self._own(
                [
                    self._real(path)
                    for path in written
                    if path.is_relative_to(self._root) and path not in outside
                ]
            ),
            "shared": sorted(
                str(self._real(path))
                for path in outside
                if not any(part.startswith(".") for part in self._real(path).parts)
                and not path.is_relative_to("/proc")
            ),
        }

    def read_in_place(self, names: Sequence[str]) -> list[str]:
        """Returns the files that the script opened by an absolute path, outside the mirror."""
        return [name for name in names if Path(name) in self._read]

    def remove(self, names: Sequence[str]) -> None:
        """Takes what an earlier run by hand left out of the mirror, such as its best checkpoint."""
        for name in names:
            Path(name).unlink(missing_ok=True)

    def _seek(self, name: object) -> None:
        if not self._is_busy and isinstance(name, str | os.PathLike) and who_asks():
            self._sought.add(Path(os.path.normpath(Path(os.fsdecode(name)).absolute())))

    def _traced_reads(self) -> list[Path]:
        """What compiled code and child processes opened too, without libraries and caches."""
        log = self._root.parent / "reads"
        names = log.read_bytes().split(b"\0")[:-1] if log.exists() else []
        foreign = [*map(Path, _MACHINE), Path(tempfile.gettempdir())]
        here = self._real(self._folder)
        return [
            path
            for path in self._without_installed(map(os.fsdecode, names))
            if (path.is_relative_to(self._root) or not _is_within(path, foreign))
            and ".so" not in path.suffixes
            and not any(
                part.startswith(".") and part != ".."
                for part in Path(os.path.relpath(self._real(path), here)).parts
            )
        ]

    def _without_installed(self, names: Iterable[str]) -> list[Path]:
        """A framework has thousands of files, so they are dropped before any other work."""
        starts = tuple(f"{folder}/" for folder in self._installed)
        plain = map(os.path.normpath, names)
        return [
            Path(name)
            for name in plain
            if not name.startswith(starts) or name.startswith(f"{self._root}/")
        ]

    def _own(self, paths: Sequence[Path]) -> list[str]:
        home = Path.home()
        foreign = [*map(Path, _SYSTEM), home / ".config", home / ".cache" / "matplotlib"]
        here = self._real(self._folder)
        store = self._root.parents[3]
        ours = self._installed if here.is_relative_to(store) else [store, *self._installed]
        kept = [
            path
            for path in paths
            if not _is_within(path, ours)
            and (path.is_relative_to(here) or not _is_within(path, foreign))
        ]
        return sorted(os.path.relpath(path, here) for path in kept)

    def _real(self, path: Path) -> Path:
        return "/" / path.relative_to(self._root) if _is_within(path, [self._root]) else path

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            flags = arguments[2]
            # Most events come from imports, whose compiled copies are never recorded.
            if not flags & _WRITING and "/__pycache__/" in str(arguments[0]):
                return
            # Nothing is read from a lock file, which `datasets` opens anew in each run.
            is_lock = str(arguments[0]).endswith(".lock")
            if flags & os.O_RDWR and not flags & os.O_TRUNC and not is_lock:
                self._touch(arguments[0], is_write=False)
            self._touch(
                arguments[0], is_write=bool(flags & _WRITING), keeps_content=not flags & os.O_TRUNC
            )
        elif event in _CHANGES and all(
            number in (None, -1) for number in arguments[-1:] if not isinstance(number, str)
        ):
            for index in _CHANGES[event]:
                self._touch(arguments[index], is_write=True, only_parents=event != "shutil.rmtree")
        elif event in ("os.listdir", "os.scandir") and not self._is_busy:
            name = "." if arguments[0] is None else arguments[0]
            # The frame between is that of `watch_events`.
            if (
                isinstance(name, str | os.PathLike)
                and "importlib" not in sys._getframe(2).f_code.co_filename
            ):
                self._listed.add(Path(os.path.normpath(Path(name).absolute())))

    def _touch(
        self,
        name: object,
        *,
        is_write: bool,
        keeps_content: bool = True,
        only_parents: bool = False,
    ) -> None:
        if self._is_busy or not isinstance(name, str | bytes | os.PathLike):
            return
        path = Path(os.path.normpath(Path(os.fsdecode(name)).absolute()))
        if not is_write:
            if path not in self._written and "__pycache__" not in path.parts:
                (self._read if os.access(path, os.F_OK) else self._sought).add(path)
            return
        if path not in self._read:
            self._written.add(path)
        if path.is_relative_to(self._root) and not _is_within(self._real(path), self._writable):
            self._is_busy = True
            try:
                self._make_private(path.parent if only_parents else path, keeps_content)
            finally:
                self._is_busy = False

    def _make_private(self, path: Path, keeps_content: bool) -> None:
        """Replaces the links on the way to it, so that a write reaches none of the user's files."""
        for part in [*reversed(path.parents), path]:
            if not part.is_relative_to(self._root) or not part.is_symlink():
                continue
            target = part.readlink()
            # The script's own links are left alone. Another process may be doing the same.
            if target != self._real(part):
                continue
            with contextlib.suppress(FileExistsError, FileNotFoundError):
                part.unlink()
                if target.is_dir():
                    part.mkdir()
                    for entry in target.iterdir():
                        (part / entry.name).symlink_to(entry)
                elif keeps_content:
                    shutil.copyfile(target, part)

    def _watch_torch(self, serialization: ModuleType) -> None:
        def save(original: Function, content: object, f: object, *args: Any, **kwargs: Any) -> Any:
            self._touch(f, is_write=True, keeps_content=False)
            return original(content, f, *args, **kwargs)

        Patches().wrap(serialization, "save", save)

    def _watch_hdf5(self, h5py: Any) -> None:
        def open_file(
            original: Function,
            file: object,
            name: object,
            mode: str = "r",
            *args: Any,
            **kwargs: Any,
        ) -> Any:
            if mode in ("r+", "a"):
                self._touch(name, is_write=False)
            self._touch(name, is_write=mode != "r", keeps_content=mode != "w")
            return original(file, name, mode, *args, **kwargs)

        Patches().wrap(h5py.File, "__init__", open_file)
