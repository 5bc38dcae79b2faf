"""Which environment variables the script reads. Only their names are recorded."""

import os
import site
import sys
from types import FrameType
from typing import Any

from deepassay.hook.patching import Function, Patches

#: What these read steers themselves and not the script, and differs between a cluster's nodes.
_FRAMEWORKS = frozenset(
    [
        "importlib",
        "deepassay",
        "torch",
        "torchvision",
        "tensorflow",
        "keras",
        "tf_keras",
        "sklearn",
        "numpy",
        "scipy",
        "pandas",
        "matplotlib",
        "joblib",
        "multiprocessing",
    ]
)
_PASSING_ON = ("os", "collections.abc", __name__, "deepassay.hook.patching", "deepassay.hook.files")


def _is_users(frame: FrameType) -> bool:
    installed = (sys.prefix + os.sep, sys.base_prefix + os.sep, site.getusersitepackages())
    file = frame.f_code.co_filename
    is_library = file.startswith(installed) and f"{os.sep}lib" in file
    return not is_library and not file.startswith("<")


def who_asks() -> str | None:
    """Whether the user's code reads, or a library that it called, such as one for settings."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__") in _PASSING_ON:
        frame = frame.f_back
    reader = "direct"
    while frame is not None:
        if str(frame.f_globals.get("__name__")).partition(".")[0] in _FRAMEWORKS:
            return None
        if _is_users(frame):
            return reader
        reader, frame = "indirect", frame.f_back
    return None


def watch_variables() -> dict[str, Any]:
    """The names read so far, by who reads them, and whether the script goes through all."""
    seen: dict[str, Any] = {"direct": [], "indirect": [], "all": False}

    def get(original: Function, environment: object, key: str | bytes) -> Any:
        is_part_of_all = sys._getframe(2).f_code.co_name in ("__iter__", "copy")
        if (reader := who_asks()) and not is_part_of_all and os.fsdecode(key) not in seen[reader]:
            seen[reader].append(os.fsdecode(key))
        return original(environment, key)

    def iterate(original: Function, environment: object) -> Any:
        seen["all"] = seen["all"] or who_asks() is not None
        return original(environment)

    patches = Patches()
    patches.wrap(type(os.environ), "__getitem__", get)
    patches.wrap(type(os.environ), "__iter__", iterate)
    return seen
