"""Small Keras models, and the check that their files retrain as Keras trains them."""

import json
import zipfile
from pathlib import Path

import numpy as np
from model_files import BATCH, EPOCHS, X, Y, outputs_of, retrain, run, write_project


def network(k, *middle, shape=(4,), last=None, **options):
    first = k.layers.Dense(5, activation="tanh", name="first", **options)
    return k.Sequential([k.Input(shape), first, *middle, last or k.layers.Dense(2)])


def edit_archive(member, old, new):
    with zipfile.ZipFile("model.keras") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert old.encode() in members[member]
    members[member] = members[member].replace(old.encode(), new.encode())
    with zipfile.ZipFile("model.keras", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def saved(model, optimizer="sgd", loss="mse", **options):
    model.compile(optimizer, loss, run_eagerly=True, **options)
    model.save("model.keras")
    return model


def assert_retrains_as(model, x=X, y=Y, labels=None, smooths=False):
    """Through `convert` too, and with the losses of both sets."""
    history = model.fit(
        x, y, batch_size=BATCH, epochs=EPOCHS, shuffle=False, validation_data=(x, y), verbose=0
    ).history
    run("convert", "model.keras", "--output", "converted.json")
    write_project("converted.json", x, y if labels is None else labels, validation_data="test")
    curve = retrain()["instances"][0]["curve"]
    np.testing.assert_allclose(outputs_of("trained.json", x), model(x), atol=2e-5)
    np.testing.assert_allclose(curve["loss"], history["loss"], rtol=1e-4)
    if not smooths:  # Our validation loss has plain labels.
        np.testing.assert_allclose(curve["validation_loss"], history["val_loss"], rtol=1e-4)
    before, after = (
        json.loads(Path(f"{name}.json").read_text()) for name in ("converted", "trained")
    )
    assert (after["training"], after["graph"]) == (before["training"], before["graph"])
