"""Turns the calls of a script with tf.GradientTape into events. It records and edits nothing."""

import contextlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from deepassay.hook.keras.backends import take_pairs
from deepassay.hook.keras.loop.events import Gradients, LayerCall, Listener, LossCall, Step
from deepassay.hook.keras.loop.graph import is_eager, place_of_call, tensorflow
from deepassay.hook.patching import Function, Patches, named_arguments
from deepassay.hook.places import Place
from deepassay.keras_model import is_built_in
from deepassay.model_file import UnsupportedError

TENSORFLOW_LOSSES = {
    "sparse_softmax_cross_entropy_with_logits": "sparse_categorical_crossentropy",
    "softmax_cross_entropy_with_logits": "categorical_crossentropy",
    "sigmoid_cross_entropy_with_logits": "binary_crossentropy",
}


def _takes_labels(function: Any) -> bool:
    return inspect.isfunction(function) and {"y_true", "y_pred"} <= set(
        inspect.signature(function).parameters
    )


class _ThreadState(threading.local):
    """A data set's generator may call layers in a thread of its own, in the middle of a step."""

    def __init__(self) -> None:
        #: Whether a call that is an event is under way.
        self.is_nested = False
        self.open_tapes = 0
        self.layers: list[LayerCall] = []
        self.losses: list[LossCall] = []
        self.has_gradients = False


class Observer:
    def __init__(
        self,
        keras: Any,
        listeners: Sequence[Listener],
        is_muted: Callable[[], bool],
        give_up: Callable[[str, Place | None], None],
    ) -> None:
        """`give_up` gets the reason and the place if a listener raises UnsupportedError."""
        self._keras = keras
        self._listeners = listeners
        self._is_muted = is_muted
        self._give_up = give_up
        self._state = _ThreadState()
        self._patches = Patches()
        tf = tensorflow()
        self._watch(keras.layers.Layer, "__call__", self._layer)
        self._watch(tf.GradientTape, "gradient", self._gradient)
        self._watch(tf.data.Dataset, "__iter__", self._iterate)
        self._patches.wrap(tf.GradientTape, "__enter__", self._open_tape)
        self._patches.wrap(tf.GradientTape, "__exit__", self._close_tape)
        function = type(tf.function(lambda: None))
        self._watch(function, "__call__", self._function)
        self._patches.wrap(function, "__init__", self._without_xla)
        self._watch_losses()
        for kind in {kind for kind in vars(keras.metrics).values() if isinstance(kind, type)}:
            if _takes_labels(vars(kind).get("update_state")):
                self._watch(kind, "update_state", self._metric)
        if hasattr(keras.optimizers.Optimizer, "apply"):
            self._watch(keras.optimizers.Optimizer, "apply", self._step)
        else:
            for kind in (keras.optimizers.Optimizer, keras.optimizers.legacy.Optimizer):
                self._watch(kind, "apply_gradients", self._step)

    def stop(self) -> None:
        self._patches.undo()

    def _watch(self, owner: object, name: str, handler: Function) -> None:
        def outermost(original: Function, /, *args: Any, **kwargs: Any) -> Any:
            if self._state.is_nested or self._is_muted():
                return original(*args, **kwargs)
            return handler(original, *args, **kwargs)

        self._patches.wrap(owner, name, outermost)

    def _watch_losses(self) -> None:
        self._watch(self._keras.losses.Loss, "__call__", self._loss_object)
        # Keras 3 has a second module of losses, which a script reaches as tf.keras.losses.
        legacy = sys.modules.get(f"{self._keras.__name__}._tf_keras.keras.losses")
        for module in filter(None, {self._keras.losses, legacy}):
            for name, function in list(vars(module).items()):
                if _takes_labels(function):
                    self._watch(module, name, self._loss_function)
        for name in TENSORFLOW_LOSSES:
            self._watch(tensorflow().nn, name, self._loss_function)

    @contextlib.contextmanager
    def _nested(self) -> Iterator[None]:
        before, self._state.is_nested = self._state.is_nested, True
        try:
            yield
        finally:
            self._state.is_nested = before

    def _tell(self, event: str, *args: Any) -> None:
        with self._nested():
            try:
                for listener in self._listeners:
                    getattr(listener, event)(*args)
            except UnsupportedError as error:
                self._give_up(str(error), getattr(error, "place", None) or place_of_call())

    def _tell_between_calls(self) -> None:
        if is_eager():
            self._tell("between_calls")

    def _open_tape(self, original: Function, tape: Any) -> Any:
        state = self._state
        if not state.open_tapes and not state.is_nested:
            state.layers, state.losses, state.has_gradients = [], [], False
        state.open_tapes += 1
        return original(tape)

    def _close_tape(self, original: Function, /, *args: Any) -> Any:
        self._state.open_tapes -= 1
        return original(*args)

    @staticmethod
    def _without_xla(original: Function, /, *args: Any, **kwargs: Any) -> None:
        """XLA cannot compile a graph that calls back into Python."""
        original(*args, **{**kwargs, "jit_compile": False} if kwargs.get("jit_compile") else kwargs)

    def _function(self, original: Function, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        # A tape would see the model's call only when the function is traced, not in each step.
        if self._state.open_tapes and not is_built_in(function.python_function):
            return function.python_function(*args, **kwargs)
        self._tell_between_calls()
        result = original(function, *args, **kwargs)
        self._tell_between_calls()
        return result

    def _iterate(self, original: Function, dataset: Any) -> Any:
        self._tell("dataset_opened", dataset)
        with self._nested():
            return original(dataset)

    def _layer(self, original: Function, layer: Any, /, *args: Any, **kwargs: Any) -> Any:
        name = None if args else next((name for name in kwargs if name != "training"), None)
        inputs = args[0] if args else kwargs.get(name or "")
        kinds = {type(part).__name__ for part in tensorflow().nest.flatten(inputs)}
        if inputs is None or "KerasTensor" in kinds:
            with self._nested():
                return original(layer, *args, **kwargs)
        others = [*args[1:], *(value for key, value in kwargs.items() if key != name)]
        is_training_mode = kwargs.get("training", args[1] if len(args) > 1 else None) is True
        is_taped = self._state.open_tapes > 0
        call = LayerCall(layer, inputs, others, is_training_mode, is_taped, place_of_call())
        self._tell_between_calls()
        self._tell("layer_called", call)
        if call.is_training_mode != is_training_mode:
            args, kwargs = args[:1], {**kwargs, "training": call.is_training_mode}
        with self._nested():
            call.outputs = (
                original(layer, **{**kwargs, name: call.inputs})
                if name
                else original(layer, call.inputs, *args[1:], **kwargs)
            )
        self._tell("layer_returned", call)
        if is_taped:
            self._state.layers.append(call)
        else:
            self._tell_between_calls()
        return call.outputs

    def _loss_object(self, original: Function, loss: Any, *args: Any, **kwargs: Any) -> Any:
        return self._loss(loss, original.__get__(loss), args, kwargs)

    def _loss_function(self, original: Function, /, *args: Any, **kwargs: Any) -> Any:
        return self._loss(original, original, args, kwargs)

    def _loss(self, loss: Any, function: Function, args: Any, kwargs: Any) -> Any:
        options = named_arguments(function, *args, **kwargs)
        names = ("y_true", "y_pred") if "y_true" in options else ("labels", "logits")
        labels, outputs = (options.pop(name) for name in names)

        def compute(*pair: Any) -> Any:
            return function(**dict(zip(names, pair, strict=True)), **options)

        is_taped = self._state.open_tapes > 0
        call = LossCall(loss, compute, labels, outputs, options, is_taped, place_of_call())
        self._tell("loss_called", call)
        with self._nested():
            call.value = call.compute(call.labels, call.outputs)
        if is_taped:
            self._state.losses.append(call)
        return call.value

    def _metric(self, original: Function, /, *args: Any, **kwargs: Any) -> Any:
        self._tell("metric_updated", named_arguments(original, *args, **kwargs)["y_true"])
        with self._nested():
            return original(*args, **kwargs)

    def _gradient(self, original: Function, tape: Any, *args: Any, **kwargs: Any) -> Any:
        tf, state, method = tensorflow(), self._state, original.__get__(tape)
        call = named_arguments(method, *args, **kwargs)
        variables = [part for part in tf.nest.flatten(call["sources"]) if hasattr(part, "assign")]
        if not variables:
            return method(**call)
        # One more source costs nothing, and shows whether the script weighs its rows.
        call["sources"] = [call["sources"], [loss.value for loss in state.losses[:1]]]
        with self._nested():
            result, weights = method(**call)
        is_first, state.has_gradients = not state.has_gradients, True
        self._tell(
            "gradients_taken",
            Gradients(
                state.layers,
                state.losses,
                call["target"],
                variables,
                is_first,
                weights[0] if weights else None,
                place_of_call(),
            ),
        )
        return result

    def _step(self, original: Function, optimizer: Any, /, *args: Any, **kwargs: Any) -> Any:
        tf, method = tensorflow(), original.__get__(optimizer)
        call = named_arguments(method, *args, **kwargs)
        pairs = take_pairs(optimizer, call)

        def apply(pairs: list[tuple[Any, Any]]) -> None:
            gradients, variables = ([pair[side] for pair in pairs] for side in (0, 1))
            as_lists = {"grads": gradients, "trainable_variables": variables}
            method(**{**call, **(as_lists if "grads" in call else {"grads_and_vars": pairs})})

        step = Step(optimizer, pairs, apply, place_of_call())
        self._tell("optimizer_called", step)
        with self._nested():
            build_optimizer(optimizer, pairs)
            is_taken = tf.reduce_all(step.conditions) if step.conditions else tf.constant(True)
            tf.cond(is_taken, lambda: step.apply(step.pairs) and None, lambda: None)
        return None if "grads" in call else optimizer.iterations


def build_optimizer(optimizer: Any, pairs: Sequence[tuple[Any, Any]]) -> None:
    """Makes its variables outside the graph. A legacy optimiser of Keras 2 does that itself."""
    if hasattr(optimizer, "build") and not getattr(optimizer, "built", False):
        with tensorflow().init_scope():
            optimizer.build([variable for _, variable in pairs])
