"""What differs between TensorFlow and PyTorch under Keras, and between Keras 2 and 3."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.session import Fields


@contextlib.contextmanager
def eagerly() -> Iterator[None]:
    """Within this, a call() under tf.function runs its Python, so that we see its layers."""
    if "tensorflow" not in sys.modules:
        yield
        return
    config = sys.modules["tensorflow"].config
    before = config.functions_run_eagerly()
    config.run_functions_eagerly(True)
    try:
        yield
    finally:
        config.run_functions_eagerly(before)


def dense_array(tensor: Any) -> Array:
    """An embedding's gradient has only the rows that were looked up."""
    if hasattr(tensor, "dense_shape"):
        tensor = sys.modules["tensorflow"].convert_to_tensor(tensor)
    return np.asarray(to_array(tensor), np.float32)


def take_pairs(optimizer: Any, call: Fields) -> list[tuple[Any, Any]]:
    """Returns the gradients and variables of a step, and keeps an iterator of them in `call`."""
    if "grads_and_vars" in call:
        call["grads_and_vars"] = list(call["grads_and_vars"])
        return list(call["grads_and_vars"])
    variables = call["trainable_variables"]
    call["trainable_variables"] = list(
        optimizer._trainable_variables if variables is None else variables
    )
    return list(zip(call["grads"], call["trainable_variables"], strict=True))


class Autograd:
    """Takes the gradients of what is computed within `recording()`."""

    def __init__(self, keras: Any) -> None:
        backend = keras.backend.backend()
        self._is_torch = backend == "torch"
        self._library = sys.modules[backend]
        #: Keras 2 has no operations of its own, and TensorFlow's have the same names.
        self.ops = getattr(keras, "ops", self._library)

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        self._tape = self._library.enable_grad() if self._is_torch else self._library.GradientTape()
        with self._tape:
            yield

    def like(self, values: Array, tensor: Any) -> Any:
        return self.ops.cast(self.ops.convert_to_tensor(np.array(values)), tensor.dtype)

    def watched(self, tensor: Any) -> Any:
        if self._is_torch:
            return tensor if tensor.requires_grad else tensor.requires_grad_()
        self._tape.watch(tensor)
        return tensor

    def gradients(
        self, targets: Sequence[Any], slopes: Sequence[Array], sources: Sequence[Any]
    ) -> list[Array]:
        """Returns those of the sum of `targets` times `slopes`, with zeros where there are none."""
        weighted = [
            (target, self.like(np.reshape(slope, tuple(target.shape)), target))
            for target, slope in zip(targets, slopes, strict=True)
            if getattr(target, "requires_grad", True)
        ]
        found = [None] * len(sources)
        if weighted and sources:
            ends, factors = map(list, zip(*weighted, strict=True))
            found = (
                self._library.autograd.grad(ends, sources, factors, allow_unused=True)
                if self._is_torch
                else self._tape.gradient(ends, list(sources), factors)
            )
        return [
            np.zeros(tuple(source.shape), np.float32) if gradient is None else dense_array(gradient)
            for source, gradient in zip(sources, found, strict=True)
        ]
