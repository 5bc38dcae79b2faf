"""The first steps of a Keras script, which show how it trains and whether we can follow it."""

from typing import Any, NoReturn

from deepassay.hook.keras import recipe as recipes
from deepassay.hook.keras.adapter import KerasAdapter
from deepassay.hook.keras.data import (
    Given,
    batching,
    first_inputs,
    pack,
    read_training,
    single_output,
)
from deepassay.hook.keras.layers import turn_chance_off, weights_of
from deepassay.hook.keras.loop.probe import LoopProbe
from deepassay.hook.patching import Function, Patches
from deepassay.hook.places import current_place
from deepassay.hook.session import CHECKED_STEPS, USE_A_COMMAND, Fields, Session
from deepassay.hook.targets import find_task
from deepassay.model_file import UnsupportedError


class KerasProbe(KerasAdapter):
    """Ends at the script's first fit(), or after the first steps of a loop of its own."""

    def __init__(self, session: Session, keras: Any) -> None:
        super().__init__(session, keras)
        self._loop = LoopProbe(self) if keras.backend.backend() == "tensorflow" else None
        if self._loop is None:
            Patches().wrap(keras.optimizers.Optimizer, "apply", self._apply)

    def _apply(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        if not self.is_inside:
            self.session.refuse(
                f"it steps a Keras optimiser outside fit(), on {self.keras.backend.backend()}. "
                f"Only a loop with tf.GradientTape can be followed. {USE_A_COMMAND}",
                current_place(),
            )
        return original(*args, **kwargs)

    def has_trained(self) -> bool:
        return self._loop is not None and self._loop.has_trained()

    def conclude(self) -> NoReturn:
        assert self._loop is not None
        self._loop.conclude()

    def fitting(self, original: Function, fit: Fields) -> NoReturn:
        if self._loop is not None:
            self._loop.stop()
        model = fit["self"]
        given = read_training(fit)
        self._require_task(model, given)
        arrays = self.probed_start(model, weights_of(model))
        if self.session.job["capture"] and not given.irregularity:
            size, rows = batching(fit, given)
            first = given.samples.select(slice(min(rows, CHECKED_STEPS * size)))
            turn_chance_off(model)
            history = original(
                model,
                pack(first.x, given.keys),
                first.y,
                batch_size=size,
                initial_epoch=fit["initial_epoch"],
                epochs=fit["initial_epoch"] + 1,
                shuffle=False,
                class_weight=fit["class_weight"],
                callbacks=recipes.callbacks_of("LearningRateScheduler", fit["callbacks"]),
                verbose=0,
            )
            arrays.update({f"after/{name}": array for name, array in weights_of(model).items()})
            arrays.update({f"check/x{i}": part for i, part in enumerate(first.x)})
            arrays.update({"check/y": first.y, "check/loss": history.history.get("loss", [])})
        self.session.end_probe(arrays)

    def _require_task(self, model: Any, given: Given) -> None:
        """What the survey would refuse after a whole training is refused here."""
        if type(model).call is self.keras.Model.call:
            raise UnsupportedError(
                f"its model, a {type(model).__name__}, has no call(), so it cannot be asked for "
                "predictions. Give it one that returns them"
            )
        self.build(model, given)
        outputs = single_output(model(first_inputs(given), training=False))
        loss = recipes.describe_loss(recipes.single_loss(self.keras, model.loss), self.session)
        find_task({"train": given.samples}, list(outputs.shape[1:]) or [1], loss, None)
