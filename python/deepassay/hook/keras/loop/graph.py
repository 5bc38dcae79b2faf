"""Reaches Python from a step, whether that runs eagerly or in the graph of a tf.function."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.places import Place, current_place, place_in, script_frames


def tensorflow() -> Any:
    return sys.modules["tensorflow"]


def is_eager() -> bool:
    return bool(tensorflow().executing_eagerly())


def as_tensor(value: Any) -> Any:
    """NumPy has no bfloat16, so half precision is widened."""
    tf = tensorflow()
    tensor = tf.convert_to_tensor(value)
    return tf.cast(tensor, tf.float32) if tensor.dtype in (tf.float16, tf.bfloat16) else tensor


def run_with_values(
    function: Callable[..., Any], tensors: Sequence[Any], results: Sequence[Any] = ()
) -> list[Any]:
    """Calls `function` with the tensors' values: now, or else each time that the graph runs.

    It returns an array for each of `results`, which have the `dtype` and `shape` to give those.
    TensorFlow runs such calls in the order in which they were traced.
    """
    tf = tensorflow()
    given = [as_tensor(tensor) for tensor in tensors]

    def call(*arrays: Array) -> list[Array]:
        # The graph may reuse the memory of its arguments.
        answers = function(*map(np.array, arrays))
        return [
            np.asarray(answer, result.dtype.as_numpy_dtype)
            for answer, result in zip(answers if results else (), results, strict=True)
        ]

    if is_eager():
        answers = call(*(tensor.numpy() for tensor in given))
        return [
            tf.convert_to_tensor(*own)
            for own in zip(answers, (r.dtype for r in results), strict=True)
        ]
    answers = tf.numpy_function(call, given, [result.dtype for result in results])
    tensors = tf.nest.flatten(answers) if results else []
    for tensor, result in zip(tensors, results, strict=True):
        tensor.set_shape(result.shape)
    return list(tensors)


def place_of_call() -> Place | None:
    """AutoGraph runs a rewritten copy of the script, and an operation knows the original's line."""
    if is_eager():
        return current_place()
    files = {frame.f_code.co_filename for frame in script_frames()}
    files |= {str(frame.f_globals.get("__file__")) for frame in script_frames()}
    own = [frame for frame in tensorflow().no_op().traceback if frame.filename in files]
    return place_in(own[-1].filename, own[-1].lineno) if own else current_place()
