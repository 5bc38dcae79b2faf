"""Saves a model of Keras 2 or 3 in a file that deepassay reads."""

import warnings
from pathlib import Path
from typing import Any

from deepassay.model_file import UnsupportedError


def is_built_in(thing: Any) -> bool:
    module = getattr(thing, "__module__", None) or ""
    return module.split(".")[0] in ("keras", "tf_keras", "tensorflow")


def save_model(model: Any, folder: Path, stem: str) -> str:
    """Returns the file's name."""
    is_keras_2 = hasattr(model, "_is_graph_network")
    name = stem + (".h5" if is_keras_2 else ".keras")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            model.save(str(folder / name))
    except (NotImplementedError, TypeError, ValueError) as error:
        raise UnsupportedError(
            f"Keras cannot save the model: {str(error).strip().splitlines()[0]}"
        ) from error
    return name
