"""Saves a model of Keras 2 or 3 in a file that deepassay reads."""

import inspect
import json
import warnings
import zipfile
from pathlib import Path
from typing import Any

from deepassay.model_file import UnsupportedError


def is_built_in(thing: Any) -> bool:
    module = getattr(thing, "__module__", None) or ""
    return module.split(".")[0] in ("keras", "tf_keras", "tensorflow")


def _name_loss(path: Path) -> None:
    """Keras saves its own loss functions just as it does a user's, so one is given by name."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    config = json.loads(members["config.json"])
    loss = config.get("compile_config", {}).get("loss")
    if not isinstance(loss, dict) or loss.get("class_name") != "function":
        return
    config["compile_config"]["loss"] = loss["config"]
    members["config.json"] = json.dumps(config).encode()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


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
    loss = getattr(model, "loss", None)
    if not is_keras_2 and inspect.isfunction(loss) and is_built_in(loss):
        _name_loss(folder / name)
    return name
