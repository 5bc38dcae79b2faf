"""Makes the fixes of a trial in a script that calls Keras' fit()."""

import math
import sys
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.keras import edits
from deepassay.hook.keras import recipe as recipes
from deepassay.hook.keras.data import DEFAULT_BATCH_SIZE, is_lazy, parts_of, with_parts
from deepassay.hook.keras.diagnosis.fixes import FIXES_OF_MODEL, Fixes
from deepassay.hook.keras.findings import has_own_callback
from deepassay.hook.samples import Samples
from deepassay.hook.session import Fields

#: These need arrays or a tf.data set.
_FIXES_OF_INPUTS = {"standardize", "finite", "standardize_targets"}
#: Keras then spends less time between steps, with the same results, but longer on tracing.
_STEPS_AT_ONCE, _MANY_STEPS = 32, 1000


def possible_fixes(fit: Fields) -> set[str]:
    names = FIXES_OF_MODEL | {"head", "rate", "constant_rate", "adam", "epochs"}
    if not is_lazy(fit["x"]) or hasattr(fit["x"], "element_spec"):
        names |= _FIXES_OF_INPUTS
    if not is_lazy(fit["x"]):
        names |= {"shuffle", "shuffle_before_split"} if fit["validation_split"] else {"shuffle"}
    return names


def can_join_epochs(keras: Any, fit: Fields) -> bool:
    """Whether nothing happens between the epochs that could change the model."""
    is_plain = not (fit["callbacks"] or fit["steps_per_epoch"] or is_lazy(fit["x"]))
    return (
        is_plain
        and keras.backend.backend() == "tensorflow"
        and fit["sample_weight"] is None
        and all(array.dtype.kind in "fiub" for array in _arrays_of(fit))
    )


def _arrays_of(fit: Fields) -> list[Array]:
    return [to_array(part) for part in (*parts_of(fit["x"], fit["self"]), fit["y"])]


class FitFixes(Fixes):
    def before_reading(self, fit: Fields) -> None:
        if self.has("shuffle_before_split"):
            model, order = fit["self"], np.random.default_rng(0).permutation(len(fit["y"]))
            parts = [to_array(part)[order] for part in parts_of(fit["x"], model)]
            fit.update(x=with_parts(fit["x"], model, parts), y=to_array(fit["y"])[order])

    def edit_fit(self, fit: Fields) -> None:
        fit["verbose"] = 0
        fit["shuffle"] = fit["shuffle"] or self.has("shuffle")
        own = fit["epochs"] - fit["initial_epoch"]
        fit["epochs"] += own * (self._wanted.get("epochs", 1) - 1)
        if self.has("constant_rate"):
            kinds = ("LearningRateScheduler", "ReduceLROnPlateau")
            fit["callbacks"] = [own for own in fit["callbacks"] if type(own).__name__ not in kinds]
        if _FIXES_OF_INPUTS.isdisjoint(self._wanted):
            return
        fit["x"], fit["y"] = self._edited(fit["self"], fit["x"], fit["y"])
        if (held := fit["validation_data"]) is not None and is_lazy(held):
            fit["validation_data"] = self._edited(fit["self"], held, None)[0]
        elif held is not None:
            fit["validation_data"] = (*self._edited(fit["self"], *held[:2]), *held[2:])

    def _edited(self, model: Any, x: Any, y: Any) -> tuple[Any, Any]:
        if is_lazy(x):
            return x.map(lambda x, y, *rest: (self.inputs(x), self._targets(y), *rest)), None
        first, *others = parts_of(x, model)
        return with_parts(x, model, [self.inputs(to_array(first)), *others]), self._targets(
            to_array(y)
        )

    def join_epochs(self, fit: Fields, is_last_call: bool) -> None:
        """Trains all epochs as one, since TensorFlow takes longer to start one than a small model
        takes for its steps.
        """
        tf, model, arrays = sys.modules["tensorflow"], fit["self"], _arrays_of(fit)
        rows, held = len(arrays[0]), fit["validation_data"]
        if held is None and fit["validation_split"]:
            rows = math.floor(rows * (1 - fit["validation_split"]))
            *x, y = (array[rows:] for array in arrays)
            held = with_parts(fit["x"], model, x), y
        kind, like = self._keras.backend.floatx(), fit["x"]
        tensors = [
            tf.constant(own.astype(kind) if own.dtype.kind == "f" else own) for own in arrays
        ]
        size, epochs = fit["batch_size"] or DEFAULT_BATCH_SIZE, fit["epochs"] - fit["initial_epoch"]
        random = np.random.default_rng(self._adapter.session.seed + self._adapter.fits)
        seed, is_shuffled = int(random.integers(2**31)), bool(fit["shuffle"])

        def batches_of(epoch: Any) -> Any:
            order = tf.range(rows)
            if is_shuffled:
                order = tf.argsort(tf.random.stateless_uniform([rows], [seed, epoch]))
            return tf.data.Dataset.from_tensor_slices(order).batch(size)

        def gather(batch: Any) -> Any:
            *x, y = (tf.gather(tensor, batch) for tensor in tensors)
            inputs = with_parts(like, model, x)
            # A tf.data set would stack the arrays of a list.
            return tuple(inputs) if isinstance(inputs, list) else inputs, y

        steps = tf.data.experimental.assert_cardinality(epochs * math.ceil(rows / size))
        joined = tf.data.Dataset.range(epochs).flat_map(batches_of).map(gather).apply(steps)
        fit.update(x=joined, y=None, epochs=1, initial_epoch=0, batch_size=None, shuffle=False)
        # The script may still look for the validation scores in the history.
        fit.update(validation_data=None if is_last_call else held, validation_split=0.0)
        fit.update(validation_freq=1, validation_batch_size=max(size, 256))

    def edit_model(self, fit: Fields, examples: Samples) -> None:
        model = fit["self"]
        self.edit_layers(model)
        compiled = {
            key: own for key, own in self._adapter.compiled[id(model)].items() if key != "self"
        }
        compiled["optimizer"] = self._optimizer(edits.unscaled(model.optimizer))
        if self._wanted.get("head", {}).get("loss"):
            compiled["loss"] = self.proper_loss(examples.y[0].size)
        steps = self._adapter.session.surveyed["steps"] * self._wanted.get("epochs", 1)
        if steps > _MANY_STEPS and not has_own_callback(fit) and not is_lazy(fit["x"]):
            compiled["steps_per_execution"] = _STEPS_AT_ONCE
        self._keras.Model.compile(model, **compiled)

    def _optimizer(self, own: Any) -> Any:
        factor = self._wanted.get("rate", 1)
        if self.has("adam"):
            adam = {"/optimizer": {"name": "adam"}}
            return edits.edited_optimizer(self._keras, own, adam, self._wanted["adam"] * factor)
        if self.has("rate") or self.has("constant_rate"):
            return edits.copy_optimizer(
                own, learning_rate=recipes.current_learning_rate(own) * factor
            )
        return own
