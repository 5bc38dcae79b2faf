"""The events of a training loop, and what listens to them.

Under tf.function an event comes once, while the function is traced, and holds symbolic tensors. A
listener gets at their values, in every run of the graph, with `graph.run_with_values`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from deepassay.hook.patching import Function
from deepassay.hook.places import Place
from deepassay.hook.session import Fields


@dataclass
class LayerCall:
    """The script calls a model or a layer. Calls within that one are no events."""

    layer: Any
    inputs: Any
    #: All further arguments, by position and by name.
    others: list[Any]
    is_training_mode: bool
    is_taped: bool
    place: Place | None
    outputs: Any = None


@dataclass
class LossCall:
    """The script calls a loss of Keras, or a cross-entropy of TensorFlow."""

    #: A loss object, or a function.
    loss: Any
    #: Takes the labels and the outputs.
    compute: Function
    labels: Any
    outputs: Any
    #: The call's other arguments, by name.
    options: Fields
    is_taped: bool
    place: Place | None
    value: Any = None


@dataclass
class Gradients:
    """The script asks a tape for the gradients of variables."""

    #: What the tape has seen.
    layers: list[LayerCall]
    losses: list[LossCall]
    target: Any
    variables: list[Any]
    #: A persistent tape may be asked once for each model.
    is_first: bool
    #: The gradient of the target with respect to the value of the first loss.
    loss_weights: Any
    place: Place | None


@dataclass
class Step:
    """The script asks an optimiser to apply gradients."""

    optimizer: Any
    #: Each gradient with its variable.
    pairs: list[tuple[Any, Any]]
    #: Takes the pairs.
    apply: Callable[[list[tuple[Any, Any]]], object]
    place: Place | None
    #: The step is taken only if all of these tensors are true.
    conditions: list[Any] = field(default_factory=list)


class Listener:
    """A listener edits an event by changing its fields, which the later listeners then see."""

    def layer_called(self, call: LayerCall) -> None:
        pass

    def layer_returned(self, call: LayerCall) -> None:
        pass

    def loss_called(self, call: LossCall) -> None:
        pass

    def metric_updated(self, labels: Any) -> None:
        pass

    def gradients_taken(self, gradients: Gradients) -> None:
        pass

    def optimizer_called(self, step: Step) -> None:
        pass

    def dataset_opened(self, dataset: Any) -> None:
        """The script starts to iterate a tf.data set."""

    def between_calls(self) -> None:
        """The script's own frames are running, outside any graph, next to a call of a model."""
