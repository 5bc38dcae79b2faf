"""Finds the model of a step among the layers that its tape has seen, and the batch that it got."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from deepassay.hook.keras.loop.events import Gradients, LayerCall, LossCall
from deepassay.hook.keras.loop.graph import tensorflow
from deepassay.hook.keras.loop.labels import named_labels
from deepassay.hook.places import Place
from deepassay.model_file import UnsupportedError


class NotFollowedError(UnsupportedError):
    """Names another line than the one that is running."""

    def __init__(self, reason: str, place: Place | None) -> None:
        super().__init__(reason)
        self.place = place


@dataclass
class Batch:
    #: Each of these calls got the outputs of the one before it.
    calls: list[LayerCall]
    #: Which of the last one's outputs is the prediction, if it has several.
    output_index: int | None
    outputs: Any
    labels: Any
    #: The loss that got the labels. Without one, they are the script's variable of this name.
    loss: LossCall | None
    label_variable: str = ""
    #: Says why a job cannot put other rows in its place, if it cannot.
    irregularity: str = ""

    @property
    def names(self) -> list[str]:
        return [call.layer.name for call in self.calls]


def chain_model(keras: Any, members: Sequence[Any], output_index: int | None = None) -> Any:
    """Returns a model that calls these layers in turn. It shares their weights."""
    base: Any = keras.Model

    class Chain(base):
        def __init__(self) -> None:
            super().__init__(name="chain")
            self.chained = list(members)
            self.built = True

        def call(self, x: Any, training: bool | None = None) -> Any:
            for member in members:
                x = member(x, training=training)
            return x if output_index is None else tensorflow().nest.flatten(x)[output_index]

    return Chain()


def identity_of(variable: Any) -> int:
    """A variable of Keras 3 holds one of TensorFlow, and a script may pass either."""
    return id(getattr(variable, "_value", variable))


def _feeds(earlier: LayerCall, later: LayerCall) -> bool:
    outputs, inputs = map(tensorflow().nest.flatten, (earlier.outputs, later.inputs))
    return list(map(id, outputs)) == list(map(id, inputs))


def _chain_of(gradients: Gradients) -> list[LayerCall]:
    """Goes back from the call whose outputs a loss got, or else from the last trained one."""
    flatten, calls = tensorflow().nest.flatten, gradients.layers
    trained = [index for index, call in enumerate(calls) if call.layer.trainable_weights]
    if not trained:
        raise UnsupportedError(
            "it takes gradients, but no Keras model or layer with weights was called under that "
            "tape. Make its variables part of a keras.Model"
        )
    scored = {id(loss.outputs) for loss in gradients.losses[:1]}
    ends = [i for i, call in enumerate(calls) if scored & set(map(id, flatten(call.outputs)))]
    end = ends[0] if ends else trained[-1]
    chain = [calls[end]]
    for call in reversed(calls[:end]):
        if _feeds(call, chain[0]):
            chain.insert(0, call)
    # Layers in front that have no weights prepare or augment the data.
    while len(chain) > 1 and not any(hasattr(own, "assign") for own in chain[0].layer.weights):
        del chain[0]
    return chain


def _require_whole_model(chain: Sequence[LayerCall], gradients: Gradients) -> None:
    known = {identity_of(weight) for call in chain for weight in call.layer.weights}
    others = {identity_of(variable) for variable in gradients.variables} - known
    for call in gradients.layers:
        if others & set(map(identity_of, call.layer.weights)):
            raise NotFollowedError(
                f"its own code works on the outputs of '{call.layer.name}' before "
                f"'{chain[0].layer.name}' gets them, so predictions cannot be repeated. Put those "
                "calls into the call() of one keras.Model",
                chain[0].place,
            )
    for call in chain:
        if any(
            hasattr(part, "shape") and part.shape != ()
            for part in tensorflow().nest.flatten(call.others)
        ):
            raise NotFollowedError(
                f"it gives '{call.layer.name}' tensors in several arguments. Pass them as one "
                "list or dict",
                call.place,
            )


def _irregularity(chain: Sequence[LayerCall], gradients: Gradients) -> str:
    if not gradients.losses:
        return "a loss that it computes by hand"
    if len(gradients.losses) > 1:
        return "several losses in a step"
    if gradients.losses[0].options.get("sample_weight") is not None:
        return "sample weights"
    models = [call for call in gradients.layers if call.layer.trainable_weights]
    return "further calls of a model in a step" if {*map(id, models)} - {*map(id, chain)} else ""


def find_batch(gradients: Gradients) -> Batch:
    tf = tensorflow()
    if tf.distribute.has_strategy():
        raise UnsupportedError("its loop runs under a tf.distribute strategy. Run it on one device")
    chain = _chain_of(gradients)
    _require_whole_model(chain, gradients)
    outputs = tf.nest.flatten(chain[-1].outputs)
    loss = next(iter(gradients.losses), None)
    scored = [i for i, part in enumerate(outputs) if loss is not None and part is loss.outputs]
    if len(outputs) > 1 and not scored:
        raise NotFollowedError(
            "its model has several outputs, and none of them goes straight into a Keras loss",
            chain[-1].place,
        )
    index = scored[0] if len(outputs) > 1 else None
    prediction, irregularity = outputs[index or 0], _irregularity(chain, gradients)
    if loss is not None:
        return Batch(chain, index, prediction, loss.labels, loss, "", irregularity)
    found = named_labels(tf.nest.flatten(chain[0].inputs)[0])
    if found is None:
        raise UnsupportedError(
            "it computes its loss by hand, and no one variable there was seen to hold the batch's "
            "labels. Use a loss of keras.losses, or name that variable y or labels"
        )
    return Batch(chain, index, prediction, found[1], None, found[0], irregularity)
