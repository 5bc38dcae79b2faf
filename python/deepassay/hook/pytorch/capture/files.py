"""Saves a script's model for our engine: as it starts, as it ends, and around the probe's steps."""

from deepassay.arrays import Array
from deepassay.hook.pytorch.capture.loop import LoopCapture
from deepassay.hook.pytorch.capture.recipe import Recipe
from deepassay.hook.pytorch.model import load_state, predict, set_modes
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.pytorch.recording.start import Start
from deepassay.hook.samples import Samples
from deepassay.hook.session import CHECKED_ROWS, Fields, save_arrays
from deepassay.pytorch.export import export
from deepassay.pytorch.optimizers import describe_optimizer


def save_capture(
    observer: Observer,
    recipe: Recipe,
    start: Start,
    final: dict[str, Array],
    loop: LoopCapture,
    test: Samples,
) -> None:
    """Raises UnsupportedError if the model or its optimiser has no counterpart."""
    session, network = observer.session, observer.network
    model = network.module
    load_state(model, final)
    set_modes(model, network.forwards[0].training_modules)
    exported = export(model, *network.call.arguments, start.initializers())
    exported.freeze_all_but(recipe.trained)
    sources = exported.builder.sources
    optimizer = describe_optimizer(recipe.optimizers[0], recipe.groups, model, sources)
    training, fields = loop.save()
    capture: Fields = {"training": {**training, "optimizer": optimizer}, **fields}
    for stem, state in (
        ("start", start.state),
        ("before", session.probed("before/")),
        ("after", session.probed("after/")),
        ("model", final),
    ):
        capture[stem] = f"{stem}.json"
        exported.save(session.folder / capture[stem], state)
    exported.save_state_map(session.folder / capture["model"])
    check = session.probed("check/")
    check["y"] = session.task.targets_of(check["y"])
    check["loss"] = check["loss"] * training.get("loss_weight", 1)
    x = [part[:CHECKED_ROWS] for part in test.x]
    outputs = predict(model.eval(), network.call, x, CHECKED_ROWS)
    steps = [len(network.loader())]
    save_arrays(
        session.folder / "check.npz", {**check, "outputs": outputs, "steps_per_epoch": steps}
    )
    session.surveyed["capture"] = capture
